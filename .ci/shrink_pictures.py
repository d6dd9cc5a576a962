"""Give the saved pictures of these notebooks a small palette, since the wheel ships the lessons' pictures.

python .ci/shrink_pictures.py NOTEBOOK...
"""

import base64
import io
import sys

import nbformat
from PIL import Image


def shrunk(png):
    image = Image.open(io.BytesIO(base64.b64decode(png)))
    if image.mode == "P":
        return png
    image.convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(file := io.BytesIO(), "png", optimize=True)
    return min(png, base64.b64encode(file.getvalue()).decode(), key=len)


if __name__ == "__main__":
    for path in sys.argv[1:] or sys.exit(__doc__):
        notebook = nbformat.read(path, nbformat.NO_CONVERT)
        for data in (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])):
            if "image/png" in data:
                data["image/png"] = shrunk(data["image/png"])
                data.pop("image/jpeg", None)  # Pillow shows a picture in both formats
        nbformat.write(notebook, path)
