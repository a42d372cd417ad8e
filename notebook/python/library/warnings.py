import logging as _logging

def warn(message, category=None):
    "Logs a warning."
    _logging.warning(message)

def filterwarnings(action, *args, **kwargs):
    "Does nothing: logging.basicConfig sets what is logged."

simplefilter = filterwarnings
