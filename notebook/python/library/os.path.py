def join(path, *paths):
    "Joins path components with slashes."
    for part in paths:
        path = part if part.startswith("/") else path + part if path[-1:] in ("", "/") else path + "/" + part
    return path

def basename(path):
    "The last component of path."
    return path.rpartition("/")[2]

def splitext(path):
    "The path without its extension, and the extension."
    _, dot, extension = basename(path).lstrip(".").rpartition(".")
    return (path[:-len(extension) - 1], dot + extension) if dot else (path, "")
