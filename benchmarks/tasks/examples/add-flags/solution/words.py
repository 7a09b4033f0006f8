import argparse
import json
from collections import Counter
from pathlib import Path

parser = argparse.ArgumentParser(description="Counts the words of a file.")
parser.add_argument("file", type=Path)
parser.add_argument("--top", type=int)
parser.add_argument("--json", action="store_true")
args = parser.parse_args()
counts = Counter(args.file.read_text().lower().split())
kept = sorted(sorted(counts, key=lambda word: (-counts[word], word))[: args.top])
if args.json:
    print(json.dumps({word: counts[word] for word in kept}))
else:
    for word in kept:
        print(word, counts[word])
