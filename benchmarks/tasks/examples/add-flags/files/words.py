import argparse
from collections import Counter
from pathlib import Path

parser = argparse.ArgumentParser(description="Counts the words of a file.")
parser.add_argument("file", type=Path)
args = parser.parse_args()
counts = Counter(args.file.read_text().lower().split())
for word in sorted(counts):
    print(word, counts[word])
