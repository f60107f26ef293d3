-- Only Postgres has replicas, and so the function of this name.
SELECT 1;
