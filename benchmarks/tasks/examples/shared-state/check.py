from settings import load

assert load({"server": {"port": 1}}) == {"retries": 3, "server": {"host": "localhost", "port": 1}}
load({})["server"]["host"] = "elsewhere"
assert load({}) == {"retries": 3, "server": {"host": "localhost", "port": 80}}, "one load changes the next"
