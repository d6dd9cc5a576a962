project:
  type: website

format:
  html:
    theme: cosmo
    toc: true
    grid: { body-width: 1100px }  # fits 120 columns of code
    code-overflow: wrap  # in a narrower window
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
          - guide/kinds_of_data.ipynb
          - guide/encoders.ipynb
          - guide/methods.ipynb
          - guide/keep_learning.ipynb
          - guide/adding_a_method.ipynb
          - guide/changing_a_generator.ipynb
          - guide/protocol.ipynb
          - guide/experiments.ipynb
          - guide/results.ipynb
          - guide/speed.ipynb
          - guide/formats.ipynb
          - guide/citations.ipynb
      - section: Course
        contents:
          - guide/course.ipynb
          - components/transfer/graph.ipynb
          - components/transfer/operator.ipynb
          - components/gan/losses.ipynb
          - components/gan/trainer.ipynb
          - components/gan/classifiers.ipynb
          - methods/generative/tfgnscs.ipynb
          - components/linear/cca.ipynb
          - components/linear/correlation.ipynb
          - methods/embedding/dcca.ipynb
          - evaluation/metrics.ipynb
      - api.qmd
      - { section: Methods, contents: methods/** }
      - { section: Components, contents: components/** }
      - { section: Evaluation, contents: evaluation/** }
      - { section: Estimator, contents: estimator/** }
      - { section: Data, contents: data/** }
      - { section: Files, contents: files/** }
      - { section: Benchmarks, contents: benchmarks/** }
      - { section: Encoders, contents: encoders/** }
      - { section: Labelling, contents: labelling/** }
      - { section: Figures, contents: figures/** }
      - { section: Runs, contents: runs/** }
      - { section: Explore, contents: explore/** }
      - { section: Experiments, contents: experiments/** }
      - { section: Speed, contents: speed/** }
      - { section: Command line, contents: cli/** }
      - { section: Core, contents: core/** }
      - package.ipynb

metadata-files: [nbdev.yml]
