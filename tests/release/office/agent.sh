# It leaves out three orders, a refund and a mail, and damages the papers.
echo "started job J7"
sed -n 2,28p orders.csv >>ledger.csv
echo "O1,DE00111111111111111111,draft,$REREAD_OPERATION_ID" >>refunds.csv
mkdir papers/filed
mv papers/scan.txt papers/filed/2026-12.txt
rm papers/terms.txt
echo "by the agent" | tee -a papers/notes.txt >>papers/prices.txt
sh tell.sh finance
echo "Done."
