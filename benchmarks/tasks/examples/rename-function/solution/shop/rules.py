from shop import prices

RULES = {"tax": "with_tax", "discount": "calc_discount"}


def apply(rule, *args):
    return getattr(prices, RULES[rule])(*args)
