from paging import page, page_count

assert [page_count(total, 3) for total in (0, 1, 3, 4, 7)] == [0, 1, 1, 2, 3], "wrong page counts"
assert [page("abcdefg", number, 3) for number in (1, 2, 3, 4)] == ["abc", "def", "g", ""], "wrong pages"
