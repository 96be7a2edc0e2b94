[ -z "$BOOKS_ARE_DOWN" ] || exit 3
{ cat; echo; } >>items.jsonl
echo "$1,$2" >>ledger.csv
