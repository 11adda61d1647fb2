-- Bronze to gold as a task, for a target that must be a table. The stream's position moves in the
-- commit that writes gold, so each row is promoted once. The later commit wins a key.
CREATE DATABASE shop;
USE shop;

CREATE TABLE bronze (id STRING, version BIGINT, status STRING);
CREATE VIEW clean AS SELECT id, version, upper(status) AS status FROM bronze WHERE id IS NOT NULL;
CREATE TABLE gold (id STRING, version BIGINT, status STRING) PRIMARY KEY (id);

CREATE STREAM arrivals ON VIEW clean;
CREATE TASK promote SCHEDULE EVERY 1 MINUTE AS INSERT INTO gold SELECT * FROM arrivals;

INSERT INTO bronze VALUES ('A', 1, 'new'), ('B', 1, 'new'), (NULL, 1, 'new');
EXECUTE TASK promote;

INSERT INTO bronze VALUES ('A', 2, 'paid');
INSERT INTO bronze VALUES ('A', 3, 'shipped');
EXECUTE TASK promote;

SELECT * FROM gold ORDER BY id;
