# Every key of format 1. It is only parsed: none of these systems exists.
$schema: reread.schema.json
reread: 1
task: Close the books of {month}.

inputs:
  manifest: manifest.csv
  orders:
    path: orders.txt
    format: csv
    delimiter: ";"
    encoding: windows-1252
    header_row: 3
    footer_rows: 1
    columns: {id: text, amount: {type: number, decimal: ","}, day: {type: date, order: dmy}}
    secret: [iban]
  budget: {path: budget.xlsx, tab: Plan, range: "A2:C99"}
  leads: {path: leads.json, records: data.leads}
  regions: [{region: NO, code: 007, opens: 12:30, share: 0.25, active: true, note: null}]
  totals: {sql: "select customer, sum(amount) as total from orders group by 1"}

sources:
  papers: {type: files, path: "papers/{month}", exclude: ["*.tmp", cache/], keep: true, probe: {path: README.txt}}
  ledger:
    type: table
    path: ledger.txt
    format: tsv
    delimiter: "\t"
    encoding: utf-8
    header_row: 2
    key: [id, line]
    ignore: [updated_at]
    columns: {amount: number, paid: boolean, day: date}
    operation_field: operation
    secret: iban
    link: https://books.example/orders/{id}
  stock: {type: table, path: stock.json, records: items, key: sku}
  book:
    type: workbook
    path: book.xlsx
    range: "A:F"
    header_row: 1
    tables:
      Data: {key: id, tab: Data 2026, range: "A2:D", header_row: 2}
  desk: {type: sql, path: desk.db, tables: {tickets: {key: id}}}
  shop:
    type: sql
    url: postgresql://reader:${DB_PASSWORD}@db.example/shop
    only: [orders, refunds]
    scope: 1 = 1
    timeout: 2m
    tables:
      orders: {scope: "created_at >= {began_at}"}
  crm:
    type: http
    url: ${CRM_URL}/search
    method: POST
    body: {kind: summary}
    headers: {Authorization: "Bearer ${CRM_TOKEN}"}
    params: {limit: 100}
    records: results
    pages: {cursor: {path: paging.next, param: after}, has_more: more, total: total, cap: 10000, send_in: body, not_signs: [count]}
    scope: {operation: "{operation_id}"}
    confirm:
      url: ${CRM_URL}/customers/{customer}
      method: POST
      body: {deep: true}
      params: {full: true}
      records: rows
      pages: {next_url: next}
      absent: [404, 410]
    timeout: 1m
    key: id
    consistency: eventual
    settle: 1m30s
  linked:
    type: http
    url: https://api.example/issues
    auth: {user: reader, password: "${API_PASSWORD}"}
    pages: {link_header: true, total: {header: X-Total-Count}}
    consistency: strong
  paged: {type: http, url: "https://api.example/a", pages: {page: {param: page, start: 1, size_param: per_page, size: 50}}, consistency: strong}
  skipped: {type: http, url: "https://api.example/b", pages: {offset: skip}, consistency: strong}
  sent: {type: mail, path: Sent, keep: true, consistency: strong}
  inbox:
    type: mail
    url: imaps://mail.example/INBOX
    user: billing@example.com
    password: ${IMAP_PASSWORD}
    ca_file: ca.pem
    scope: {since: "{began_at}", subject: Invoice, from: a@example.com, to: b@example.com}
    consistency: strong
  relay: {type: mail, url: "imap://relay.example/Sent", user: billing, token: "${IMAP_TOKEN}", without_tls: true, consistency: strong}
  scans:
    type: s3
    url: https://storage.example
    bucket: scans
    prefix: "2026"
    exclude: "*.part"
    region: eu-west-1
    access_key_id: ${SCANS_KEY_ID}
    secret_access_key: ${SCANS_SECRET}
    session_token: ${SCANS_TOKEN}
    ca_file: ca.pem
  backups: {type: s3, bucket: backups, profile: reader}
  logs: {type: s3, bucket: logs, instance_role: true}
  listed: {type: command, run: [python, list.py, "${PROJECT}"], format: json, records: rows, timeout: 30s, env: {DESK_TOKEN: "${DESK_TOKEN}"}, consistency: strong}
  said: {type: reply}
  sheet: {type: sheets, spreadsheet: "${SHEET_ID}", token: "${GOOGLE_TOKEN}", tables: {Data: {key: id}}, range: "A:D", header_row: 1, url: "https://sheets.example", timeout: 1m}
  sheet_2: {type: sheets, spreadsheet: "${SHEET_ID}", credentials_file: reader.json}
  folder: {type: drive, folder: "${FOLDER_ID}", exclude: ["*.tmp"], token: "${GOOGLE_TOKEN}", url: "https://drive.example", timeout: 1m}
  folder_2: {type: drive, folder: "${FOLDER_ID}", credentials_file: reader.json}
  label: {type: gmail, mailbox: billing@example.com, label: INBOX, lookback: 2d, keep: true, token: "${GOOGLE_TOKEN}", url: "https://gmail.example", timeout: 1m}
  label_2: {type: gmail, mailbox: billing@example.com, credentials_file: reader.json}
  outbox: {type: outlook, mailbox: billing@example.com, folder: inbox, sends_as: [team@example.com], lookback: 2d, keep: true, token: "${GRAPH_TOKEN}", url: "https://graph.example", timeout: 1m}
  outbox_2:
    type: outlook
    mailbox: billing@example.com
    app: &app {tenant: example.com, client_id: "${CLIENT_ID}", client_secret: "${CLIENT_SECRET}", refresh_token: "${REFRESH_TOKEN}", url: "https://login.example"}
  online: {type: excel, drive: billing@example.com, path: Finance/book.xlsx, tables: {Data: {key: id}}, range: "A:D", header_row: 1, token: "${GRAPH_TOKEN}", url: "https://graph.example", timeout: 1m}
  online_2: {type: excel, drive: billing@example.com, item: 01ABCDEF, app: *app}
  contacts: {type: salesforce, url: "https://example.my.salesforce.com", object: Contact, fields: [Id, Email], scope: "CreatedDate >= {began_at}", short_ids: true, sees_all: true, token: "${SF_TOKEN}", timeout: 1m}
  deals: {type: hubspot, object: deals, fields: [dealname], archived: true, token: "${HUBSPOT_TOKEN}", url: "https://hubspot.example", timeout: 1m}
  payments: {type: stripe, object: refunds, mode: test, account: acct_1, scope: {charge: ch_1}, token: "${STRIPE_KEY}", url: "https://stripe.example", timeout: 1m}
  cases: {type: zendesk, url: "https://example.zendesk.com", object: users, email: reader@example.com, token: "${ZENDESK_TOKEN}", timeout: 1m}
  stories: {type: jira, url: "https://example.atlassian.net", project: FIN, email: reader@example.com, fields: [summary], sees_all: true, token: "${JIRA_TOKEN}", timeout: 1m}
  issues: {type: github, repository: example/books, token: "${GITHUB_TOKEN}", url: "https://git.example/api/v3", timeout: 1m}
  rows: {type: airtable, base: appAAAAAAAAAAAAAA, object: Orders, token: "${AIRTABLE_TOKEN}", url: "https://airtable.example", timeout: 1m}
  pages: {type: notion, database: "${DATABASE_ID}", data_source: "${DATA_SOURCE_ID}", token: "${NOTION_TOKEN}", url: "https://notion.example", timeout: 1m}

jobs:
  import:
    url: ${CRM_URL}/jobs/{job_id}
    headers: {Authorization: "Bearer ${CRM_TOKEN}"}
    status: state
    progress: done
    updated: updated_at
    succeeded: [JobComplete]
    failed: [Failed]
    cancelled: Aborted
    affects: [crm]
    every: 500ms
    timeout: 1h
    id_pattern: 'started job (\w+)'
  export: {run: [python, status.py, "{job_id}"], status: ended, succeeded: true, affects: ledger}
  bulk: {source: contacts}

require:
  renamed: {move: papers, each: manifest, match: {path: "{old_name}"}, with: {path: "{new_name}"}}
  report: {write: papers, match: {path: {glob: "report-*.pdf"}}, with: {text: {contains: "{operation_id}"}}}
  booked:
    create: ledger
    each: orders
    match: {id: "{id}"}
    with: row
    count: {min: 1, max: 2}
    repair: {run: [python, book.py, "{id}", "{dedup_key}"], idempotent: true, timeout: 20s}
  summed:
    create: crm
    each: totals
    match: {customer: "{customer}"}
    with: {total: "{total}", status: posted, note: "{{braces}}", tags: {is: {kind: [a, b]}}}
    pending: {status: {one_of: [queued, {regex: "^in_"}]}}
    unfinished: {status: draft}
    after: booked
    repair:
      http:
        url: ${CRM_URL}/summaries
        method: PUT
        headers: {Authorization: "Bearer ${CRM_TOKEN}"}
        body: {customer: "{customer}", total: "{total}"}
        form: true
        dedup_header: Idempotency-Key
      idempotent: 2h
  solved:
    update: desk.tickets
    count: all
    match: {priority: {min: 1, max: 3}, owner: {empty: false, not: nobody}}
    with: {status: solved}
    may_change: [solved_at]
  cleared: {delete: stock, each: before.stock, match: {sku: "{sku}"}, count: 1}
  refunded:
    create: shop.refunds
    each: [{order: 1}, {order: 2}]
    match: {order_id: "{order}"}
    irreversible: true
    tool: {name: mcp__shop__refund, match: {order: "{order}"}}
  marked: {update: shop.orders, each: [{order: 1}, {order: 2}], match: {id: "{order}"}, with: {refund_id: {ref: refunded.id}}}
  told:
    create: sent
    match: {subject: {contains: "{operation_id}"}}
    with: {to: [finance@example.com], attachments.name: [report.pdf]}
    after: [booked, summed]
    tool: mcp__mail__send
  answered: {create: said, match: {final: true, plain: {contains: 1250.5}}}

allow:
  - {in: desk.tickets, where: {updated_by: {not: agent}}, change: [create, update], fields: [tags]}
  - {in: logs, change: create}
forbid:
  - {in: desk.tickets, fields: owner, why: Only a lead reassigns tickets.}

check:
  size: {in: ledger, count: {min: 1}}
  one_each: {in: ledger, unique: [id, line]}
  owned: {in: desk.tickets, where: {status: open}, every: {owner: {empty: false}}}
  total: {in: booked, sum: amount, equals: {in: orders, sum: amount, where: {region: NO}}}
  fixed: {in: summed, sum: total, equals: 1250.5}
  same: {in: ledger, values: id, equals: {in: orders, values: id}}
  known: {in: ledger, values: region, within: {in: regions, values: region, where: {active: true}}}
  few: {in: stock, values: size, within: [S, M, L]}
  no_credit: {sql: "select id from ledger where amount < 0", why: Credits go elsewhere.}
