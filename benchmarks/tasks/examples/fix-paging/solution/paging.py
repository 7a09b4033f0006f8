def page_count(total, size):
    return -(-total // size)


def page(items, number, size):
    """Pages count from 1."""
    return items[(number - 1) * size : number * size]
