def partial(function, *args, **keywords):
    "Binds leading arguments and keywords of function."
    return lambda *extra_args, **extra_keywords: function(*args, *extra_args, **{**keywords, **extra_keywords})
