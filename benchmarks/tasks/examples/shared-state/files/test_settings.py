import unittest

from settings import load


class Settings(unittest.TestCase):
    def test_an_override(self):
        self.assertEqual(load({"server": {"port": 8080}})["server"], {"host": "localhost", "port": 8080})

    def test_the_defaults(self):
        self.assertEqual(load({})["server"]["port"], 80)
