echo '{"state": "ended", "done": 27}'
