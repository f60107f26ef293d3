-- The note's tags, properties and tasks in brief, as JSON. It is empty until the note is indexed anew.
ALTER TABLE notes ADD COLUMN summary TEXT NOT NULL DEFAULT '';
