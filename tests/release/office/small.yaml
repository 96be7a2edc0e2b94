reread: 1
task: Write the memo.
sources:
  memos: {type: files, path: memos, settle: 1ms}
require:
  memo: {create: memos, match: {path: memo.txt}}
