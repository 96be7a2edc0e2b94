echo "$1,$2,posted,$REREAD_OPERATION_ID" >>refunds.csv
