-- A database of format 0003, as the upgrade of one of format 0002 left it. It must keep opening; never edit it.
PRAGMA application_id = 1096044101;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE expected (
	search_id INTEGER NOT NULL, 
	input TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (search_id, input), 
	FOREIGN KEY(search_id) REFERENCES searches (id)
);
INSERT INTO "expected" VALUES(1,'c8906cd150750e2b2894d459c7de9138',X'504B0304140000000800EC3B9A5D21DFDBF403000000010000000100000030330000504B01021403140000000800EC3B9A5D21DFDBF4030000000100000001000000000000000000000080010000000030504B050600000000010001002F000000220000000000');
CREATE TABLE files (
	id INTEGER NOT NULL, 
	search_id INTEGER NOT NULL, 
	path BLOB NOT NULL, 
	folder BLOB NOT NULL, 
	input TEXT NOT NULL, 
	digest TEXT, 
	stamp TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (search_id, path, folder), 
	FOREIGN KEY(search_id) REFERENCES searches (id)
);
INSERT INTO "files" VALUES(1,1,X'2F62696E2F7368',X'2F7374756479','','f5adb8bf0100ed0f8c7782ca5f92814e','260180 125640 1672924848000000000 1672924848000000000');
INSERT INTO "files" VALUES(2,1,X'2F6C69622F7838365F36342D6C696E75782D676E752F6C6962632E736F2E36',X'2F7374756479','','88070ddfe757b6cfbc03185317c49cae','5595241 1922136 1796560580000000000 1798267922710506015');
INSERT INTO "files" VALUES(3,1,X'2F6C696236342F6C642D6C696E75782D7838362D36342E736F2E32',X'2F7374756479','','d333bf967c0aeddd2acf189144c7adbf','5595235 215000 1796560580000000000 1798267922710506015');
INSERT INTO "files" VALUES(4,1,X'2F73747564792F617070',X'2F7374756479','','e2233455449b6be94fc8d81fcaecf981','2155294 73 1798270282231414350 1798270282234783101');
INSERT INTO "files" VALUES(5,1,X'2F7573722F62696E2F64617368',X'2F7374756479','','f5adb8bf0100ed0f8c7782ca5f92814e','260180 125640 1672924848000000000 1672924848000000000');
INSERT INTO "files" VALUES(6,1,X'2F7573722F62696E2F736C656570',X'2F7374756479','','4add4bb89d8ca0e3b1bd861130ddd7ae','260875 43888 1663687647000000000 1663687647000000000');
INSERT INTO "files" VALUES(7,1,X'2F7573722F6C69622F7838365F36342D6C696E75782D676E752F6C642D6C696E75782D7838362D36342E736F2E32',X'2F7374756479','','d333bf967c0aeddd2acf189144c7adbf','5595235 215000 1796560580000000000 1798267922710506015');
INSERT INTO "files" VALUES(8,1,X'2F7573722F6C69622F7838365F36342D6C696E75782D676E752F6C6962632E736F2E36',X'2F7374756479','','88070ddfe757b6cfbc03185317c49cae','5595241 1922136 1796560580000000000 1798267922710506015');
CREATE TABLE hints (
	id INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	config TEXT NOT NULL, 
	time_s FLOAT NOT NULL, 
	cpu_s FLOAT, 
	wrong BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE portfolios (
	id INTEGER NOT NULL, 
	device TEXT NOT NULL, 
	terms TEXT NOT NULL, 
	content JSON NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (device, terms)
);
CREATE TABLE races (
	id INTEGER NOT NULL, 
	search_id INTEGER NOT NULL, 
	terms TEXT NOT NULL, 
	entrants JSON NOT NULL, 
	trials INTEGER NOT NULL, 
	compared BOOLEAN NOT NULL, 
	finished BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(search_id) REFERENCES searches (id)
);
INSERT INTO "races" VALUES(1,1,'9be4c38bf1865f778fa94529bb2bf589','[1, 2]',3,0,1);
CREATE TABLE readings (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	unit TEXT NOT NULL, 
	time_s FLOAT NOT NULL, 
	pace FLOAT NOT NULL, 
	at FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	FOREIGN KEY(trial_id) REFERENCES trials (id)
);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	search_id INTEGER NOT NULL, 
	started_at FLOAT NOT NULL, 
	ended_at FLOAT, 
	ending TEXT, 
	settings JSON NOT NULL, 
	system JSON NOT NULL, 
	phases JSON NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(search_id) REFERENCES searches (id)
);
INSERT INTO "runs" VALUES(1,1,1.79827028390857458113e+09,1.79827029537642693515e+09,'done','{"strategy": "auto", "seed": 0, "confirm": true, "trials": null}','{"host": "example", "os": "Linux", "pid": 14159, "process_started_at": 1798270281.35, "versions": {"autotune": "0.1.0", "python": "3.11.7", "numpy": "2.4.6", "pyopencl": "2026.1.5"}, "environment": {}}','{"starting": 1.282689094543457, "baseline": 1.2136890888214111, "choosing": 0.0014421939849853516, "waiting for builds": 0.9651347670069299, "measuring": 1.8420885530003943, "recording": 0.008609294891357422, "building finalists": 6.341934204101562e-05, "confirming": 5.557384729385376, "checking": 1.846982479095459}');
CREATE TABLE samples (
	id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	stage TEXT NOT NULL, 
	race_id INTEGER, 
	round INTEGER, 
	worker TEXT NOT NULL, 
	unit TEXT NOT NULL, 
	warmup BOOLEAN NOT NULL, 
	time_s FLOAT NOT NULL, 
	measurements JSON NOT NULL, 
	at FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(trial_id) REFERENCES trials (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	FOREIGN KEY(race_id) REFERENCES races (id)
);
INSERT INTO "samples" VALUES(1,1,1,'search',NULL,NULL,'d77179d8631c','AMD EPYC',0,2.0,'{"wall_s": 0.9122921579996728, "cpu_s": 0.006278, "peak_memory_bytes": 23146496, "context_switches": 7}',1.7982702851310472488e+09);
INSERT INTO "samples" VALUES(2,2,1,'search',NULL,NULL,'d77179d8631c','AMD EPYC',0,1.0,'{"wall_s": 0.9112320479998743, "cpu_s": 0.00284, "peak_memory_bytes": 33832960, "context_switches": 7}',1.79827028702563071257e+09);
INSERT INTO "samples" VALUES(3,1,1,'confirm',1,0,'d77179d8631c','AMD EPYC',0,2.0,'{"wall_s": 0.9063873569998577, "cpu_s": 0.002668, "peak_memory_bytes": 33832960, "context_switches": 6}',1.79827028890232968327e+09);
INSERT INTO "samples" VALUES(4,2,1,'confirm',1,0,'d77179d8631c','AMD EPYC',0,1.0,'{"wall_s": 0.9115778280001905, "cpu_s": 0.0035719999999999997, "peak_memory_bytes": 33832960, "context_switches": 5}',1.79827028983432030684e+09);
INSERT INTO "samples" VALUES(5,1,1,'confirm',1,1,'d77179d8631c','AMD EPYC',0,2.0,'{"wall_s": 0.9085075429998142, "cpu_s": 0.003381, "peak_memory_bytes": 33832960, "context_switches": 6}',1.7982702907558231354e+09);
INSERT INTO "samples" VALUES(6,2,1,'confirm',1,1,'d77179d8631c','AMD EPYC',0,1.0,'{"wall_s": 0.9061386460002723, "cpu_s": 0.0031999999999999997, "peak_memory_bytes": 33832960, "context_switches": 6}',1.79827029166999030106e+09);
INSERT INTO "samples" VALUES(7,1,1,'confirm',1,2,'d77179d8631c','AMD EPYC',0,2.0,'{"wall_s": 0.9052459190002082, "cpu_s": 0.003303, "peak_memory_bytes": 33832960, "context_switches": 7}',1.79827029258673453324e+09);
INSERT INTO "samples" VALUES(8,2,1,'confirm',1,2,'d77179d8631c','AMD EPYC',0,1.0,'{"wall_s": 0.906801858000108, "cpu_s": 0.004226, "peak_memory_bytes": 33832960, "context_switches": 6}',1.79827029351044130329e+09);
INSERT INTO "samples" VALUES(9,2,1,'repeat',NULL,NULL,'d77179d8631c','AMD EPYC',0,1.0,'{"wall_s": 0.9069741020002766, "cpu_s": 0.002957, "peak_memory_bytes": 33832960, "context_switches": 6}',1.79827029536967754365e+09);
CREATE TABLE searches (
	id INTEGER NOT NULL, 
	fingerprint TEXT NOT NULL, 
	parts JSON NOT NULL, 
	device JSON NOT NULL, 
	problem JSON NOT NULL, 
	label TEXT NOT NULL, 
	study JSON NOT NULL, 
	parameters JSON NOT NULL, 
	space JSON NOT NULL, 
	verdict JSON NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (fingerprint)
);
INSERT INTO "searches" VALUES(1,'d403e65ab385e190fcf53afb7ada060e','{"the [command] table": "78b2bab67d9e42cfe21ac8d0435ce729", "./app": "e2233455449b6be94fc8d81fcaecf981", "the device": "73e2ca8a6f8821d99a02e18388e95efe", "the driver": "ee9193a6424e4eb0ce7f02b2861a76c9"}','{"name": "AMD EPYC", "type": "cpu", "vendor": "", "platform": "Linux", "driver": "", "index": null, "limits": {"max_compute_units": 2, "global_mem_size": 25273536512}, "pci_address": "", "timer_resolution_s": 0.0}','{}','study.toml','{"parameters": {"k": [1, 2, 3]}, "baseline": {"k": 2}, "command": {"program": ["./app"], "flags": ["-k {k}"], "time": {"pattern": "took (\\S+)"}, "expect": [{"pattern": "answer (\\d+)"}]}}','{"k": [1, 2, 3]}','{"valid": 3, "exact": true}','{"kind": "winner", "best": {"config": {"k": 1}, "time_s": 1.0, "interval_s": [1.0, 1.0], "speedup": 2.0, "speedup_interval": [2.0, 2.0], "measurements": {"time_s": 1.0, "min_s": 1.0, "mean_s": 1.0, "p95_s": 1.0, "max_s": 1.0, "wall_s": 0.906801858000108, "cpu_s": 0.0035719999999999997, "peak_memory_bytes": 33832960, "context_switches": 6}, "rounds": 3}, "tied": [], "finalists": [{"config": {"k": 1}, "time_s": 1.0, "interval_s": [1.0, 1.0], "speedup": 2.0, "speedup_interval": [2.0, 2.0], "measurements": {"time_s": 1.0, "min_s": 1.0, "mean_s": 1.0, "p95_s": 1.0, "max_s": 1.0, "wall_s": 0.906801858000108, "cpu_s": 0.0035719999999999997, "peak_memory_bytes": 33832960, "context_switches": 6}, "rounds": 3}, {"config": {"k": 2}, "time_s": 2.0, "interval_s": [2.0, 2.0], "speedup": 1.0, "speedup_interval": [1.0, 1.0], "measurements": {"time_s": 2.0, "min_s": 2.0, "mean_s": 2.0, "p95_s": 2.0, "max_s": 2.0, "wall_s": 0.9063873569998577, "cpu_s": 0.003303, "peak_memory_bytes": 33832960, "context_switches": 6}, "rounds": 3}], "no_effect": [], "warnings": ["The host was busy: other programs used 1.4 cores during confirmation. Stop them for sharper timings."], "terms": "9be4c38bf1865f778fa94529bb2bf589", "race": 1, "compared": false, "checked_runs": 5, "last_run_warnings": []}');
CREATE TABLE telemetry (
	id INTEGER NOT NULL, 
	run_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	sensors JSON NOT NULL, 
	at FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id), 
	FOREIGN KEY(trial_id) REFERENCES trials (id)
);
CREATE TABLE trials (
	id INTEGER NOT NULL, 
	search_id INTEGER NOT NULL, 
	config TEXT NOT NULL, 
	status TEXT, 
	reason TEXT, 
	log TEXT, 
	summary JSON NOT NULL, 
	runs INTEGER NOT NULL, 
	checks JSON NOT NULL, 
	pace FLOAT NOT NULL, 
	quiet BOOLEAN NOT NULL, 
	cut_by INTEGER, 
	unit TEXT NOT NULL, 
	running BOOLEAN NOT NULL, 
	deaths INTEGER NOT NULL, 
	started_at FLOAT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (search_id, config), 
	FOREIGN KEY(search_id) REFERENCES searches (id), 
	FOREIGN KEY(cut_by) REFERENCES trials (id)
);
INSERT INTO "trials" VALUES(1,1,'{"k": 2}','ok',NULL,NULL,'{"time_s": 2.0, "min_s": 2.0, "mean_s": 2.0, "p95_s": 2.0, "max_s": 2.0, "wall_s": 0.9122921579996728, "cpu_s": 0.006278, "peak_memory_bytes": 23146496, "context_switches": 7, "run_s": 0.9445833599997968}',4,'[]',1.0,0,NULL,'AMD EPYC',0,0,1.79827028416196131707e+09);
INSERT INTO "trials" VALUES(2,1,'{"k": 1}','ok',NULL,NULL,'{"time_s": 1.0, "min_s": 1.0, "mean_s": 1.0, "p95_s": 1.0, "max_s": 1.0, "wall_s": 0.9112320479998743, "cpu_s": 0.00284, "peak_memory_bytes": 33832960, "context_switches": 7, "run_s": 0.9145195310002237}',5,'[]',1.0,0,NULL,'AMD EPYC',0,0,1.79827028514874935147e+09);
INSERT INTO "trials" VALUES(3,1,'{"k": 3}','wrong','''answer (\d+)'' in stdout is ''1'', expected ''0''','--- stdout
took 3 answer 1','{}',0,'[]',1.0,0,NULL,'AMD EPYC',0,0,1.79827028703147292132e+09);
CREATE INDEX ix_runs_search_id ON runs (search_id);
CREATE INDEX ix_trials_search_id ON trials (search_id);
CREATE INDEX ix_trials_status ON trials (search_id, status);
CREATE INDEX ix_races_search_id ON races (search_id);
CREATE INDEX ix_files_search_id ON files (search_id);
CREATE INDEX ix_samples_trial_id ON samples (trial_id);
CREATE INDEX ix_samples_race_id ON samples (race_id);
CREATE INDEX ix_readings_run_id ON readings (run_id);
CREATE INDEX ix_telemetry_run_id ON telemetry (run_id);
COMMIT;
