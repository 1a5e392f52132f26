-- One row for each target of a write that may still land, or that a lagging read may not show yet.
CREATE TABLE doubts (
    target TEXT NOT NULL,
    write_id BIGINT NOT NULL,
    -- 'sent' until a read shows the write, and then 'seen'.
    stage TEXT NOT NULL,
    ends BIGINT NOT NULL,
    kept_until BIGINT NOT NULL,
    -- JSON: how a later read can be held against the write.
    evidence TEXT NOT NULL,
    PRIMARY KEY (target, write_id)
);
CREATE INDEX doubts_write ON doubts (write_id);
CREATE INDEX doubts_kept ON doubts (kept_until);

-- A person who approved a later write on the target was warned of the unknown one.
INSERT INTO doubts (target, write_id, stage, ends, kept_until, evidence)
SELECT target, id, 'sent', 9000000000000000, 9000000000000000, '' FROM audit AS sent
WHERE status = 'unknown' AND event = 'write' AND NOT EXISTS (
    SELECT 1 FROM audit AS later
    WHERE later.target = sent.target AND later.id > sent.id AND later.event = 'write'
      AND later.approval <> '' AND later.approval NOT LIKE '%"via":"client"%' AND later.status <> 'failed'
);

-- The digest of the call that undoes a write.
ALTER TABLE audit ADD COLUMN undo TEXT NOT NULL DEFAULT '';
CREATE INDEX audit_undos ON audit (undo, id) WHERE undo <> '';

-- With `event` in it, SQLite prefers this index to audit_event, through which it would scan every write.
DROP INDEX audit_writes;
DROP INDEX audit_targets;
CREATE INDEX audit_calls ON audit (digest, event, id) WHERE event = 'write';

-- Written and emptied again, to learn whether the store has room.
CREATE TABLE probes (padding TEXT NOT NULL);
