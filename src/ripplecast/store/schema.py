"""The catalogue's tables. A new store is made as format 1 and migrated, so that all stores are alike."""

FORMAT = 2

FORMAT_1 = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    "CREATE TABLE counts (kind TEXT PRIMARY KEY, stored INTEGER)",
    "INSERT INTO counts VALUES ('events', 0), ('posts', 0)",
    """CREATE TABLE segments (file TEXT PRIMARY KEY, kind TEXT, first INTEGER, end INTEGER, rows INTEGER,
        earliest INTEGER, latest INTEGER)""",
    "CREATE TABLE keys (key TEXT PRIMARY KEY, digest TEXT, stored REAL) WITHOUT ROWID",
    "CREATE TABLE offsets (topic TEXT, part INTEGER, next INTEGER, PRIMARY KEY (topic, part))",
    "CREATE TABLE refused (origin TEXT, reason TEXT, message BLOB, stored REAL)",
    "CREATE TABLE rules (size INTEGER, level REAL, PRIMARY KEY (size, level))",
    """CREATE TABLE alerts (id TEXT UNIQUE, cascade TEXT, size INTEGER, level REAL, body TEXT,
        delivery TEXT, attempts INTEGER, due REAL, error TEXT)""",
    "CREATE INDEX deliveries ON alerts (delivery, due)",
    "CREATE TABLE marks (cascade TEXT PRIMARY KEY, mark TEXT, note TEXT, title TEXT, marked TEXT)",
    "CREATE TABLE days (day TEXT PRIMARY KEY, list TEXT, outcome TEXT)",
)

TO_FORMAT_2 = (
    "ALTER TABLE segments ADD COLUMN checksum INTEGER",
    # The checksum of the message before `next`, by which a topic that was made anew is noticed.
    "ALTER TABLE offsets ADD COLUMN checksum INTEGER",
    # A version vector: the transactions of each writer that has opened the store.
    "CREATE TABLE writers (id INTEGER PRIMARY KEY, commits INTEGER)",
    # The files that were ingested, with the options that chose their rows and that read their times.
    """CREATE TABLE files (head INTEGER, size INTEGER, digest TEXT, selection TEXT, timing TEXT, stored REAL,
        PRIMARY KEY (head, size, digest, selection)) WITHOUT ROWID""",
    # What a feed could not deliver, in microseconds where those are known.
    "CREATE TABLE gaps (source TEXT, first INTEGER, end INTEGER, reason TEXT, stored REAL)",
    # Deleted posts and accounts whose text is still on the disk.
    "CREATE TABLE deletions (id TEXT PRIMARY KEY, hidden INTEGER DEFAULT 0) WITHOUT ROWID",
    # Format 1 read every file in the store's zone, whether or not the user had named it.
    """INSERT INTO settings SELECT 'stated timezone', value FROM settings
        WHERE name = 'timezone' AND value != 'UTC'""",
    # Rules and alerts belong to a measure.
    "CREATE TABLE new_rules (size INTEGER, level REAL, measure TEXT, PRIMARY KEY (size, level, measure))",
    "INSERT INTO new_rules SELECT size, level, 'shares' FROM rules",
    "DROP TABLE rules",
    "ALTER TABLE new_rules RENAME TO rules",
    "ALTER TABLE alerts ADD COLUMN measure TEXT NOT NULL DEFAULT 'shares'",
    "CREATE INDEX alerted ON alerts (measure, size, level, cascade)",
    # When a marked post was made, and when its mark was first and last saved, all on the feed's clock.
    "ALTER TABLE marks ADD COLUMN posted INTEGER",
    "ALTER TABLE marks ADD COLUMN created INTEGER",
    "ALTER TABLE marks ADD COLUMN edited INTEGER",
    "PRAGMA user_version = 2",
)
