def calc(cents, percent):
    return cents + cents * percent // 100


def calc_discount(cents):
    return cents // 10
