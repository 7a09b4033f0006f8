from shop import cart, prices, rules

assert not hasattr(prices, "calc"), "calc is still there"
assert prices.with_tax(100, 20) == rules.apply("tax", 100, 20) == 120
assert prices.calc_discount(100) == rules.apply("discount", 100) == 10
assert cart.total([100, 400]) == 540
