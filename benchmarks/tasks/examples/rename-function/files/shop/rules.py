from shop import prices

RULES = {"tax": "calc", "discount": "calc_discount"}


def apply(rule, *args):
    return getattr(prices, RULES[rule])(*args)
