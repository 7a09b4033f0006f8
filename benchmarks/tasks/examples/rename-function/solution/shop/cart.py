from shop import prices


def total(items):
    gross = sum(prices.with_tax(cents, 20) for cents in items)
    return gross - prices.calc_discount(gross)
