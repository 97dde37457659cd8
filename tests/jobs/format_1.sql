-- A store as release 0.1.0 writes it. Never change this file: a new format gets a file of its own.
CREATE TABLE nodewise_format (version INTEGER NOT NULL, PRIMARY KEY (version));
CREATE TABLE nodewise_jobs (
    id TEXT NOT NULL, owner TEXT NOT NULL, analysis TEXT NOT NULL, format TEXT NOT NULL, queue TEXT NOT NULL,
    "query" TEXT, idempotency_key TEXT, fingerprint TEXT, runner TEXT, failure TEXT, status TEXT NOT NULL,
    progress DOUBLE NOT NULL, attempts INTEGER NOT NULL, size BIGINT NOT NULL, created DOUBLE NOT NULL, expires DOUBLE,
    PRIMARY KEY (id), UNIQUE (owner, idempotency_key)
);
CREATE TABLE nodewise_chunks (
    job TEXT NOT NULL, part TEXT NOT NULL, start BIGINT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (job, part, start)
);
CREATE TABLE nodewise_replicas (id TEXT NOT NULL, alive_until DOUBLE NOT NULL, PRIMARY KEY (id));
INSERT INTO nodewise_format VALUES (1);
INSERT INTO nodewise_jobs VALUES
    ('queued', '', 'fit', 'json', 'short', '[["rule","and"]]', NULL, NULL, NULL, NULL, 'queued', 0, 0, 40, 1.7e9, NULL),
    ('succeeded', '', 'fit', 'json', 'short', NULL, NULL, NULL, NULL, NULL, 'succeeded', 1, 1, 19, 1.7e9, 9e9),
    ('failed', '', 'fit', 'json', 'short', NULL, NULL, NULL, NULL,
     '{"kind":"input","message":"No.","faults":[{"detail":"No.","pointer":null,"line":3,"column":"a"}]}',
     'failed', 0, 1, 0, 1.7e9, 9e9);
INSERT INTO nodewise_chunks VALUES
    ('queued', 'input', 0, CAST('{"data":[[1,2],[2,1],[3,5],[4,3],[5,7]]}' AS BLOB)),
    ('succeeded', 'result', 0, CAST('{"names":["a","b"]}' AS BLOB));
