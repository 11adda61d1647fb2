-- Bronze to gold as a view: the highest version of each order, in whatever order loads commit.
CREATE DATABASE shop;
USE shop;

CREATE TABLE bronze (id STRING, version BIGINT, status STRING);
CREATE VIEW clean AS SELECT id, version, upper(status) AS status FROM bronze WHERE id IS NOT NULL;

CREATE MATERIALIZED VIEW gold REFRESH DEFERRED ASYNC EVERY (INTERVAL 1 MINUTE)
PROPERTIES ("refresh_mode" = "INCREMENTAL")
AS SELECT * FROM clean QUALIFY row_number() OVER (PARTITION BY id ORDER BY version DESC) = 1;

INSERT INTO bronze VALUES ('A', 2, 'paid'), ('B', 1, 'new'), (NULL, 1, 'new');
REFRESH MATERIALIZED VIEW gold WITH SYNC MODE;

-- A's first version arrives after its second, and loses.
INSERT INTO bronze VALUES ('A', 1, 'new'), ('B', 2, 'shipped');
REFRESH MATERIALIZED VIEW gold WITH SYNC MODE;

SELECT * FROM gold ORDER BY id;
