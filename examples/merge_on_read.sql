-- Updates and deletes are written as position deletes, and the view follows them by deltas.
CREATE DATABASE bank;
USE bank;

CREATE TABLE accounts (id INT, branch STRING, balance DECIMAL(12, 2));
INSERT INTO accounts VALUES (1, 'north', 100), (2, 'north', 50), (3, 'south', 70), (4, 'south', 5);

CREATE MATERIALIZED VIEW branches REFRESH DEFERRED MANUAL
PROPERTIES ("refresh_mode" = "INCREMENTAL")
AS SELECT branch, count(*) AS accounts, sum(balance) AS balance FROM accounts GROUP BY branch;
REFRESH MATERIALIZED VIEW branches WITH SYNC MODE;

UPDATE accounts SET branch = 'south' WHERE id = 2;
DELETE FROM accounts WHERE id = 4;
MERGE INTO accounts a USING (VALUES (1, 25), (5, 10)) deposits(id, amount) ON a.id = deposits.id
WHEN MATCHED THEN UPDATE SET balance = a.balance + deposits.amount
WHEN NOT MATCHED THEN INSERT VALUES (deposits.id, 'north', deposits.amount);
REFRESH MATERIALIZED VIEW branches WITH SYNC MODE;

SELECT * FROM branches ORDER BY branch;
