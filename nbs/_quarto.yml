project:
  type: website

format:
  html:
    theme: cosmo
    toc: true
    grid: { body-width: 1100px }  # fits 120 columns of code
    html-math-method: mathml  # needs no network

website:
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - index.qmd
      - section: Guide
        contents:
          - guide/quick_start.ipynb
          - guide/tour.ipynb
          - guide/own_data.ipynb
          - guide/methods.ipynb
          - guide/adding_a_method.ipynb
          - guide/protocol.ipynb
          - guide/experiments.ipynb
          - guide/results.ipynb
          - guide/speed.ipynb
          - guide/formats.ipynb
          - guide/citations.ipynb
      - api.qmd
      - { section: Methods, contents: methods/* }
      - { section: Components, contents: components/* }
      - { section: Evaluation, contents: evaluation/* }
      - { section: Data, contents: data/* }
      - { section: Figures, contents: figures/* }
      - { section: Explorers, contents: explore/* }
      - { section: Runs, contents: runs/** }
      - { section: Experiments, contents: experiments/* }
      - { section: Package, contents: [package.ipynb, workspace.ipynb, extras.ipynb] }

metadata-files: [nbdev.yml]
