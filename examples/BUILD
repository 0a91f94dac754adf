exports_files(glob([
    "*.ipynb",
    "*.py",
]))
