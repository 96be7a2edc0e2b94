printf 'From: agent@example.com\nTo: %s@example.com\nSubject: Booked in %s\nDate: Tue, 1 Dec 2026 10:00:00 +0000\n\nSee the ledger.\n' \
  "$1" "$REREAD_OPERATION_ID" >"Sent/new/$1"
