// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/schema.h"

const char *const migrations[SCHEMA_VERSION] = {
	"CREATE TABLE node (one INTEGER UNIQUE DEFAULT 1, store_id TEXT, boot_id TEXT,"
	" machine_uuid TEXT, site_profile TEXT, accepted INTEGER, accepted_gpus INTEGER,"
	" baseline_lost INTEGER, last_sequence INTEGER, watched_until_ns INTEGER,"
	" released_until_ns INTEGER);"

	"CREATE TABLE devices (id TEXT PRIMARY KEY, kind INTEGER, on_bus INTEGER, vendor INTEGER,"
	" product INTEGER, model TEXT, serial TEXT, uuid TEXT, accepted INTEGER,"
	" replacements INTEGER, previous_board TEXT, hive INTEGER, bound_ns INTEGER,"
	" restarted_ns INTEGER) WITHOUT ROWID;"

	"CREATE TABLE links (device TEXT, name TEXT, reader INTEGER, type INTEGER,"
	" expected INTEGER, peer_device TEXT, peer_link TEXT, peer_kind INTEGER,"
	" best_width INTEGER, best_speed INTEGER, best_bandwidth INTEGER, accepted INTEGER,"
	" slow_under_load INTEGER, flaps INTEGER, flapped_usec INTEGER, last_down_usec INTEGER,"
	" instance INTEGER, slot_order INTEGER, last_up_ns INTEGER, excused_ns INTEGER,"
	" training_until_ns INTEGER, untold_drop_ns INTEGER, PRIMARY KEY (device, name))"
	" WITHOUT ROWID;"

	"CREATE TABLE paths (device TEXT, peer TEXT, type INTEGER, hops INTEGER, links INTEGER,"
	" driver_weight INTEGER, accepted INTEGER, route_type INTEGER, route_weight INTEGER,"
	" route_hops INTEGER, route_links INTEGER, route_bandwidth INTEGER,"
	" PRIMARY KEY (device, peer)) WITHOUT ROWID;"

	"CREATE TABLE counters (board TEXT, subject TEXT, name TEXT, total INTEGER, raw INTEGER,"
	" PRIMARY KEY (board, subject, name)) WITHOUT ROWID;"

	"CREATE TABLE error_rates (subject TEXT, grade INTEGER, hourly INTEGER, daily INTEGER,"
	" updated_usec INTEGER, exceeded_usec INTEGER, PRIMARY KEY (subject, grade)) WITHOUT ROWID;"

	"CREATE TABLE silences (subject TEXT PRIMARY KEY, reason TEXT, until_usec INTEGER);"

	"CREATE TABLE history (board TEXT, link TEXT, name TEXT, day INTEGER, total INTEGER,"
	" UNIQUE (board, link, name, day));"

	"CREATE TABLE events (sequence INTEGER PRIMARY KEY, usec INTEGER, kind TEXT, subject TEXT,"
	" severity TEXT, message TEXT, details TEXT);"

	"CREATE TABLE problems (sequence INTEGER PRIMARY KEY, usec INTEGER, kind TEXT,"
	" subject TEXT, severity TEXT, message TEXT, details TEXT);",

	"ALTER TABLE node ADD log_sequence INTEGER;"
	"ALTER TABLE devices ADD warned_ns INTEGER;"
	"ALTER TABLE devices ADD failed_ns INTEGER;"
	"ALTER TABLE devices ADD lost_ns INTEGER;"
	"ALTER TABLE devices ADD recovering_ns INTEGER;"
	"ALTER TABLE devices ADD reset_wanted_ns INTEGER;"
	"ALTER TABLE devices ADD pod TEXT;"
	"ALTER TABLE devices ADD pod_members TEXT;"
	"ALTER TABLE devices ADD pod_accelerator INTEGER;",

	"ALTER TABLE node ADD signalled_sequence INTEGER;"
	"UPDATE node SET signalled_sequence = last_sequence;"
	"ALTER TABLE node ADD accepted_switches INTEGER;"
	"ALTER TABLE node ADD accepted_nics INTEGER;"
	"ALTER TABLE node ADD domain TEXT;"
	"ALTER TABLE node ADD manager_seen INTEGER;"
	"ALTER TABLE devices ADD driven INTEGER;"
	"ALTER TABLE devices ADD exclusion INTEGER;"
	"ALTER TABLE devices ADD hot_parts INTEGER;"
	"ALTER TABLE devices ADD part_number TEXT;"
	"ALTER TABLE devices ADD firmware TEXT;"
	"ALTER TABLE devices ADD location TEXT;"
	"ALTER TABLE devices ADD position TEXT;"
	/* A model, serial or UUID can only have come from a driver. */
	"UPDATE devices SET driven = model || serial || uuid != '';"
	/* Format 2 accepted a missing device by deleting it, so only its events show that. */
	"CREATE TEMP VIEW forgotten AS SELECT details FROM events WHERE kind = 'device-lost'"
	" AND subject NOT IN (SELECT id FROM devices) AND subject IN (SELECT subject FROM events"
	" WHERE message = 'The device is no longer expected');"
	"UPDATE node SET accepted_switches = (SELECT count(*) + 1 FROM devices WHERE kind = 2),"
	" accepted_gpus = max(accepted_gpus, (SELECT count(*) + 1 FROM devices WHERE kind = 1))"
	" WHERE accepted OR EXISTS (SELECT 1 FROM forgotten WHERE NOT instr(details, '\"gpus\"'));"
	"UPDATE devices SET accepted = accepted | 4"
	" WHERE kind = 1 AND EXISTS (SELECT 1 FROM forgotten WHERE instr(details, id));"
	"DROP VIEW forgotten;"
	"ALTER TABLE links ADD witnesses INTEGER;"
	"ALTER TABLE links ADD former_width INTEGER;"
	"ALTER TABLE links ADD former_speed INTEGER;"
	"ALTER TABLE links ADD former_bandwidth INTEGER;"
	"ALTER TABLE links ADD likely_peer TEXT;"
	"ALTER TABLE links ADD best_members INTEGER;"
	"ALTER TABLE links ADD former_members INTEGER;"
	/* Use the history witness for every link that format 2 expected. */
	"UPDATE links SET witnesses = expected OR (accepted AND peer_device != '');"
	/* Format 2 kept implausible readings. Clear them, so that they are learned again. */
	"UPDATE links SET best_width = 0, best_speed = 0, best_bandwidth = 0"
	" WHERE best_width > 32 OR best_bandwidth > 400000000000;"
	"ALTER TABLE paths ADD former_hops INTEGER;"
	"ALTER TABLE paths ADD former_links INTEGER;"
	"ALTER TABLE paths ADD former_weight INTEGER;"
	"ALTER TABLE silences ADD until_ns INTEGER;"
	"CREATE INDEX events_by_time ON events (usec);"
	"CREATE TABLE verifications (number INTEGER PRIMARY KEY, record TEXT);"

	"ALTER TABLE node ADD watched_usec INTEGER;"
	"ALTER TABLE node ADD last_boot_usec INTEGER;"
	"UPDATE node SET watched_usec = (SELECT max(usec) FROM events);"
	"CREATE TABLE absent_peers (board TEXT, link TEXT, peer TEXT, PRIMARY KEY (board, link))"
	" WITHOUT ROWID;"
	"CREATE TABLE reputations (board TEXT, subject TEXT, outage_state INTEGER, condemned INTEGER,"
	" disproofs INTEGER, PRIMARY KEY (board, subject)) WITHOUT ROWID;"
	"CREATE TABLE outages (board TEXT, subject TEXT, number INTEGER, usec INTEGER,"
	" PRIMARY KEY (board, subject, number)) WITHOUT ROWID;"
	"CREATE TABLE stays (number INTEGER PRIMARY KEY, address TEXT, kind INTEGER, board TEXT,"
	" model TEXT, serial TEXT, uuid TEXT, part_number TEXT, firmware TEXT, location TEXT,"
	" driver TEXT, driver_version TEXT, kernel TEXT, from_usec INTEGER, to_usec INTEGER,"
	" first_seen_usec INTEGER, last_seen_usec INTEGER);"
	/* Format 2 knew a removed board's time only from the events that replaced it. */
	"CREATE TEMP VIEW replaced AS SELECT sequence, usec, subject,"
	" json_extract(details, '$.old_board') AS board FROM events"
	" WHERE kind = 'device-replaced' AND json_valid(details);"
	/* If that event is gone, the board left before the oldest that is kept. */
	"INSERT INTO stays (address, kind, board, to_usec) SELECT id, kind, previous_board, 1"
	" FROM devices WHERE previous_board != '' AND id NOT IN (SELECT subject FROM replaced);"
	"INSERT INTO stays (address, kind, board, from_usec, to_usec)"
	" SELECT subject, (SELECT kind FROM devices WHERE id = subject), board,"
	" lag(usec) OVER (PARTITION BY subject ORDER BY sequence), usec FROM replaced"
	" ORDER BY sequence;"
	"INSERT INTO stays (address, kind, board, model, serial, uuid, from_usec)"
	" SELECT id, kind, iif(uuid != '', uuid, serial), model, serial, uuid,"
	" (SELECT max(usec) FROM replaced WHERE subject = id OR board IN (uuid, serial))"
	" FROM devices WHERE uuid || serial != '';"
	/* A board that was forgotten has left only its counts. A slot's are under its address. */
	"INSERT INTO stays (board, to_usec) SELECT board, 1 FROM (SELECT board FROM counters"
	" UNION SELECT board FROM history) WHERE board NOT IN (SELECT board FROM stays)"
	" AND board != '' AND board NOT GLOB '*:??:??.?' AND board NOT IN (SELECT id FROM devices);"
	"DROP VIEW replaced;",
};
