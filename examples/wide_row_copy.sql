-- Copies rows of up to 1 MB into a partitioned table. No setting is needed to bound the memory.
CREATE DATABASE archive;
USE archive;

CREATE TABLE pages AS
SELECT n AS id, n % 20 AS site, repeat(md5(n), if(n % 100 = 0, 32768, 1024)) AS body
FROM TABLE(generate_series(1, 200)) t(n);

CREATE TABLE pages_by_site (id BIGINT, site BIGINT, body STRING) PARTITION BY (site);
INSERT INTO pages_by_site SELECT * FROM pages;

SELECT count(*) AS pages, count(DISTINCT site) AS sites, sum(length(body)) AS bytes
FROM pages_by_site;
