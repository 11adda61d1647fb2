-- TPC-H's queries over orders and line items, made incremental by hand, in the SQL that DuckDB,
-- ClickHouse and Spark share.
--
-- Each has a state of sums, to which a change adds its own. That is right only because an order
-- comes and goes together with all its line items. `o` and `l` are the changed orders and line
-- items, whose signs are 1 if added and -1 if removed, and `sales` is their join. Columns named
-- `sum_...` are the sums and the others are the key. `state` has the rows whose `sum_rows` is not 0.
--
-- The result is a view where it only renames and divides the state's columns, and else a table.

-- Q1
SELECT l_returnflag, l_linestatus, sum(l_sign) AS sum_rows, sum(l_sign * l_quantity) AS sum_qty,
  sum(l_sign * l_extendedprice) AS sum_base, sum(l_sign * l_net) AS sum_net,
  sum(l_sign * l_net * (1 + l_tax)) AS sum_charge, sum(l_sign * l_discount) AS sum_discount
FROM l WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2;
-- VIEW
SELECT l_returnflag, l_linestatus, sum_qty, sum_base, sum_net, sum_charge,
  CAST(sum_qty AS DOUBLE) / sum_rows AS avg_qty, CAST(sum_base AS DOUBLE) / sum_rows AS avg_price,
  CAST(sum_discount AS DOUBLE) / sum_rows AS avg_disc, sum_rows
FROM state;

-- Q3
SELECT o_orderkey, o_orderdate, o_shippriority, sum(l_sign) AS sum_rows,
  sum(l_sign * l_net) AS sum_net
FROM customer JOIN sales ON c_custkey = o_custkey
WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15'
  AND l_shipdate > DATE '1995-03-15'
GROUP BY 1, 2, 3;
-- TABLE
SELECT o_orderkey, sum_net, o_orderdate, o_shippriority
FROM state ORDER BY sum_net DESC, o_orderdate, o_orderkey LIMIT 10;

-- Q4
SELECT o_orderpriority, sum(o_sign) AS sum_rows
FROM (
  SELECT DISTINCT o_orderkey, o_sign, o_orderpriority FROM sales
  WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-10-01'
    AND l_commitdate < l_receiptdate) AS late
GROUP BY 1;
-- VIEW
SELECT o_orderpriority, sum_rows FROM state;

-- Q5
SELECT n_name, sum(l_sign) AS sum_rows, sum(l_sign * l_net) AS sum_net
FROM customer JOIN sales ON c_custkey = o_custkey
  JOIN supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey
  JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
WHERE r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
GROUP BY 1;
-- VIEW
SELECT n_name, sum_net FROM state;

-- Q6
SELECT 0 AS whole, sum(l_sign) AS sum_rows, sum(l_sign * l_extendedprice * l_discount) AS sum_lost
FROM l
WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
  AND l_discount * 100 BETWEEN 5 AND 7 AND l_quantity < 24
GROUP BY 1;
-- VIEW
SELECT sum(sum_lost) AS revenue FROM state;

-- Q7
SELECT n1.n_name AS supp_nation, n2.n_name AS cust_nation, year(l_shipdate) AS l_year,
  sum(l_sign) AS sum_rows, sum(l_sign * l_net) AS sum_net
FROM customer JOIN sales ON c_custkey = o_custkey JOIN supplier ON s_suppkey = l_suppkey
  JOIN nation AS n1 ON n1.n_nationkey = s_nationkey JOIN nation AS n2 ON n2.n_nationkey = c_nationkey
WHERE n1.n_name IN ('FRANCE', 'GERMANY') AND n2.n_name IN ('FRANCE', 'GERMANY')
  AND n1.n_name <> n2.n_name AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
GROUP BY 1, 2, 3;
-- VIEW
SELECT supp_nation, cust_nation, l_year, sum_net FROM state;

-- Q8
SELECT year(o_orderdate) AS o_year, sum(l_sign) AS sum_rows, sum(l_sign * l_net) AS sum_net,
  sum(CASE WHEN n2.n_name = 'BRAZIL' THEN l_sign ELSE 0 END * l_net) AS sum_brazil
FROM customer JOIN sales ON c_custkey = o_custkey JOIN part ON p_partkey = l_partkey
  JOIN nation AS n1 ON n1.n_nationkey = c_nationkey JOIN region ON r_regionkey = n1.n_regionkey
  JOIN supplier ON s_suppkey = l_suppkey JOIN nation AS n2 ON n2.n_nationkey = s_nationkey
WHERE r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
  AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
GROUP BY 1;
-- VIEW
SELECT o_year, CAST(sum_brazil AS DOUBLE) / CAST(sum_net AS DOUBLE) AS mkt_share FROM state;

-- Q9
SELECT n_name, year(o_orderdate) AS o_year, sum(l_sign) AS sum_rows,
  sum(l_sign * (l_net - ps_supplycost * l_quantity)) AS sum_profit
FROM partsupp JOIN (
    SELECT l_partkey, l_suppkey, l_sign, l_net, l_quantity, o_orderdate
    FROM part JOIN sales ON p_partkey = l_partkey WHERE p_name LIKE '%green%') AS green
  ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
  JOIN supplier ON s_suppkey = l_suppkey JOIN nation ON n_nationkey = s_nationkey
GROUP BY 1, 2;
-- VIEW
SELECT n_name, o_year, sum_profit FROM state;

-- Q10
SELECT o_custkey, sum(l_sign) AS sum_rows, sum(l_sign * l_net) AS sum_net
FROM sales
WHERE o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
GROUP BY 1;
-- TABLE
SELECT c_custkey, c_name, sum_net, c_acctbal, n_name, c_address, c_phone, c_comment
FROM customer JOIN (SELECT * FROM state ORDER BY sum_net DESC, o_custkey LIMIT 20) AS best
  ON c_custkey = o_custkey JOIN nation ON n_nationkey = c_nationkey;

-- Q12
SELECT l_shipmode, sum(l_sign) AS sum_rows,
  sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN l_sign ELSE 0 END) AS sum_high
FROM sales
WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
  AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
GROUP BY 1;
-- VIEW
SELECT l_shipmode, sum_high, sum_rows - sum_high AS low_line_count FROM state;

-- Q13
SELECT o_custkey, sum(o_sign) AS sum_rows
FROM o WHERE o_comment NOT LIKE '%special%requests%' GROUP BY 1;
-- TABLE
SELECT * FROM (
  SELECT sum_rows AS c_count, CAST(count(*) AS BIGINT) AS custdist FROM state GROUP BY 1
  UNION ALL
  SELECT 0, CAST((SELECT count(*) FROM customer) - count(*) AS BIGINT) FROM state) AS counts
WHERE custdist > 0;

-- Q14
SELECT 0 AS whole, sum(l_sign) AS sum_rows, sum(l_sign * l_net) AS sum_net,
  sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_sign ELSE 0 END * l_net) AS sum_promo
FROM part JOIN l ON p_partkey = l_partkey
WHERE l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'
GROUP BY 1;
-- VIEW
SELECT 100 * CAST(sum(sum_promo) AS DOUBLE) / CAST(sum(sum_net) AS DOUBLE) AS promo FROM state;

-- Q15
SELECT l_suppkey, sum(l_sign) AS sum_rows, sum(l_sign * l_net) AS sum_net
FROM l WHERE l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-04-01' GROUP BY 1;
-- TABLE
SELECT s_suppkey, s_name, s_address, s_phone, sum_net
FROM supplier JOIN state ON s_suppkey = l_suppkey WHERE sum_net = (SELECT max(sum_net) FROM state);

-- Q17
SELECT l_partkey, l_quantity, sum(l_sign) AS sum_rows, sum(l_sign * l_extendedprice) AS sum_price
FROM part JOIN l ON p_partkey = l_partkey WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'
GROUP BY 1, 2;
-- TABLE
SELECT CAST(sum(sum_price) AS DOUBLE) / 7 AS avg_yearly
FROM state JOIN (
    SELECT l_partkey AS partkey, sum(sum_rows) AS items, sum(sum_rows * l_quantity) AS quantity
    FROM state GROUP BY 1) AS parts
  ON partkey = l_partkey
WHERE 5 * items * l_quantity < quantity;

-- Q18
SELECT o_orderkey, o_custkey, o_orderdate, o_totalprice, sum(o_sign) AS sum_rows,
  sum(o_sign * quantity) AS sum_qty
FROM o JOIN (
    SELECT l_orderkey, l_sign, sum(l_quantity) AS quantity FROM l GROUP BY 1, 2
    HAVING sum(l_quantity) > 300) AS large
  ON l_orderkey = o_orderkey AND l_sign = o_sign
GROUP BY 1, 2, 3, 4;
-- TABLE
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum_qty
FROM customer JOIN (
    SELECT * FROM state ORDER BY o_totalprice DESC, o_orderdate, o_orderkey LIMIT 100) AS best
  ON c_custkey = o_custkey;

-- Q19
SELECT 0 AS whole, sum(l_sign) AS sum_rows, sum(l_sign * l_net) AS sum_net
FROM part JOIN l ON p_partkey = l_partkey
WHERE l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON' AND p_size >= 1 AND (
  p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
    AND l_quantity BETWEEN 1 AND 11 AND p_size <= 5
  OR p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
    AND l_quantity BETWEEN 10 AND 20 AND p_size <= 10
  OR p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
    AND l_quantity BETWEEN 20 AND 30 AND p_size <= 15)
GROUP BY 1;
-- VIEW
SELECT sum(sum_net) AS revenue FROM state;

-- Q20
SELECT l_partkey, l_suppkey, ps_availqty, sum(l_sign) AS sum_rows,
  sum(l_sign * l_quantity) AS sum_qty
FROM partsupp JOIN (
    SELECT l_partkey, l_suppkey, l_sign, l_quantity
    FROM part JOIN l ON p_partkey = l_partkey JOIN supplier ON s_suppkey = l_suppkey
      JOIN nation ON n_nationkey = s_nationkey
    WHERE p_name LIKE 'forest%' AND n_name = 'CANADA'
      AND l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01') AS shipped
  ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
GROUP BY 1, 2, 3;
-- TABLE
SELECT s_name, s_address FROM supplier
WHERE s_suppkey IN (SELECT l_suppkey FROM state WHERE 2 * ps_availqty > sum_qty);

-- Q21
SELECT s_name, sum(l_sign * late_items) AS sum_rows
FROM (
    SELECT l_sign, min(CASE WHEN l_receiptdate > l_commitdate THEN l_suppkey END) AS first_late,
      max(CASE WHEN l_receiptdate > l_commitdate THEN l_suppkey END) AS last_late,
      sum(CASE WHEN l_receiptdate > l_commitdate THEN 1 ELSE 0 END) AS late_items
    FROM sales WHERE o_orderstatus = 'F'
    GROUP BY o_orderkey, l_sign HAVING min(l_suppkey) < max(l_suppkey)) AS shared
  JOIN supplier ON s_suppkey = first_late JOIN nation ON n_nationkey = s_nationkey
WHERE first_late = last_late AND n_name = 'SAUDI ARABIA'
GROUP BY 1;
-- TABLE
SELECT s_name, sum_rows FROM state ORDER BY sum_rows DESC, s_name LIMIT 100;

-- Q22
SELECT o_custkey, sum(o_sign) AS sum_rows FROM o GROUP BY 1;
-- TABLE
SELECT substring(c_phone, 1, 2) AS cntrycode, count(*) AS numcust, sum(c_acctbal) AS totacctbal
FROM customer
WHERE substring(c_phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17')
  AND CAST(c_acctbal AS DOUBLE) > (
    SELECT avg(CAST(c_acctbal AS DOUBLE)) FROM customer
    WHERE c_acctbal > 0 AND substring(c_phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17'))
  AND c_custkey NOT IN (SELECT o_custkey FROM state)
GROUP BY 1;
