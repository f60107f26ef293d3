-- A held call counts its connection's pending requests, however many have ended.
CREATE INDEX approvals_pending ON approvals (connection, lapses_at) WHERE state = 'pending';
