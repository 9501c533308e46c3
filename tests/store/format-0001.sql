-- A database of format 0001, as a run wrote it. It must keep opening; never edit it.
PRAGMA application_id = 1096044101;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE expected (
	search_id INTEGER NOT NULL, 
	input TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (search_id, input), 
	FOREIGN KEY(search_id) REFERENCES searches (id)
);
INSERT INTO "expected" VALUES(1,'344b90986a1c6cda43a4fb1e640319b5',X'504B0304140000000800D16E995D21DFDBF403000000010000000100000030330000504B01021403140000000800D16E995D21DFDBF4030000000100000001000000000000000000000080010000000030504B050600000000010001002F000000220000000000');
CREATE TABLE hints (
	id INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	config TEXT NOT NULL, 
	time_s FLOAT NOT NULL, 
	cpu_s FLOAT, 
	wrong BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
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
INSERT INTO "runs" VALUES(1,1,1.79820687417364740365e+09,1.79820687521272468568e+09,'done','{"strategy": "auto", "seed": 0, "confirm": true, "trials": null}','{"host":"example","os":"Linux","pid":26590,"process_started_at":1798206871.29,"versions":{"autotune":"0.1.0","python":"3.11.7","numpy":"2.4.6","pyopencl":"2026.1.5"},"environment":{}}','{"starting": 1.5688557624816895, "baseline": 0.3665964603424072, "choosing": 0.0012133121490478516, "waiting for builds": 0.012828650840674527, "measuring": 0.015347180000389926, "recording": 0.006235599517822266, "building finalists": 5.1975250244140625e-05, "confirming": 0.5480339527130127}');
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
INSERT INTO "samples" VALUES(1,1,1,'search',NULL,NULL,'e204676bc6cd','AMD EPYC',0,2.0,'{"wall_s": 0.004885678999926313, "cpu_s": 0.0009989999999999999, "peak_memory_bytes": 31772672, "context_switches": 2}',1.79820687458028364178e+09);
INSERT INTO "samples" VALUES(2,2,1,'search',NULL,NULL,'e204676bc6cd','AMD EPYC',0,1.0,'{"wall_s": 0.0014305879994935822, "cpu_s": 0.000909, "peak_memory_bytes": 32075776, "context_switches": 2}',1.79820687461253690721e+09);
INSERT INTO "samples" VALUES(3,1,1,'confirm',1,0,'e204676bc6cd','AMD EPYC',0,2.0,'{"wall_s": 0.0032927459997154074, "cpu_s": 0.000883, "peak_memory_bytes": 32075776, "context_switches": 2}',1.79820687465855360035e+09);
INSERT INTO "samples" VALUES(4,2,1,'confirm',1,0,'e204676bc6cd','AMD EPYC',0,1.0,'{"wall_s": 0.0023892140006864793, "cpu_s": 0.000792, "peak_memory_bytes": 32075776, "context_switches": 2}',1.79820687467590165139e+09);
INSERT INTO "samples" VALUES(5,1,1,'confirm',1,1,'e204676bc6cd','AMD EPYC',0,2.0,'{"wall_s": 0.002544474999922386, "cpu_s": 0.0007949999999999999, "peak_memory_bytes": 32075776, "context_switches": 1}',1.7982068746918702125e+09);
INSERT INTO "samples" VALUES(6,2,1,'confirm',1,1,'e204676bc6cd','AMD EPYC',0,1.0,'{"wall_s": 0.004273131999980251, "cpu_s": 0.000829, "peak_memory_bytes": 32075776, "context_switches": 1}',1.79820687470790219306e+09);
INSERT INTO "samples" VALUES(7,1,1,'confirm',1,2,'e204676bc6cd','AMD EPYC',0,2.0,'{"wall_s": 0.0018468190000930917, "cpu_s": 0.001124, "peak_memory_bytes": 32075776, "context_switches": 2}',1.79820687478766965869e+09);
INSERT INTO "samples" VALUES(8,2,1,'confirm',1,2,'e204676bc6cd','AMD EPYC',0,1.0,'{"wall_s": 0.0014518579992000014, "cpu_s": 0.000954, "peak_memory_bytes": 32075776, "context_switches": 2}',1.79820687487184286117e+09);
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
INSERT INTO "searches" VALUES(1,'5d0207c7e3597bfd6c0c9b6b412787bc','{"the [command] table": "78b2bab67d9e42cfe21ac8d0435ce729", "./app": "b10cdfa41555a27e031bae2622e44fc2", "the device": "73e2ca8a6f8821d99a02e18388e95efe", "the driver": "ee9193a6424e4eb0ce7f02b2861a76c9"}','{"name": "AMD EPYC", "type": "cpu", "vendor": "", "platform": "Linux", "driver": "", "index": null, "limits": {"max_compute_units": 2, "global_mem_size": 25273536512}, "pci_address": "", "timer_resolution_s": 0.0}','{}','study.toml','{"parameters": {"k": [1, 2, 3]}, "baseline": {"k": 2}, "command": {"program": ["./app"], "flags": ["-k {k}"], "time": {"pattern": "took (\\S+)"}, "expect": [{"pattern": "answer (\\d+)"}]}}','{"k": [1, 2, 3]}','{"valid": 3, "exact": true}','{"kind": "winner", "best": {"config": {"k": 1}, "time_s": 1.0, "interval_s": [1.0, 1.0], "speedup": 2.0, "speedup_interval": [2.0, 2.0], "measurements": {"time_s": 1.0, "min_s": 1.0, "mean_s": 1.0, "p95_s": 1.0, "max_s": 1.0, "wall_s": 0.0023892140006864793, "cpu_s": 0.000829, "peak_memory_bytes": 32075776, "context_switches": 2}, "rounds": 3}, "tied": [], "finalists": [{"config": {"k": 1}, "time_s": 1.0, "interval_s": [1.0, 1.0], "speedup": 2.0, "speedup_interval": [2.0, 2.0], "measurements": {"time_s": 1.0, "min_s": 1.0, "mean_s": 1.0, "p95_s": 1.0, "max_s": 1.0, "wall_s": 0.0023892140006864793, "cpu_s": 0.000829, "peak_memory_bytes": 32075776, "context_switches": 2}, "rounds": 3}, {"config": {"k": 2}, "time_s": 2.0, "interval_s": [2.0, 2.0], "speedup": 1.0, "speedup_interval": [1.0, 1.0], "measurements": {"time_s": 2.0, "min_s": 2.0, "mean_s": 2.0, "p95_s": 2.0, "max_s": 2.0, "wall_s": 0.002544474999922386, "cpu_s": 0.000883, "peak_memory_bytes": 32075776, "context_switches": 2}, "rounds": 3}], "no_effect": [], "warnings": [], "terms": "9be4c38bf1865f778fa94529bb2bf589", "race": 1, "compared": false}');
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
INSERT INTO "trials" VALUES(1,1,'{"k": 2}','ok',NULL,NULL,'{"time_s": 2.0, "min_s": 2.0, "mean_s": 2.0, "p95_s": 2.0, "max_s": 2.0, "wall_s": 0.004885678999926313, "cpu_s": 0.0009989999999999999, "peak_memory_bytes": 31772672, "context_switches": 2, "run_s": 0.009126981000008527}',4,'[]',1.0,0,NULL,'AMD EPYC',0,0,1.79820687456370830533e+09);
INSERT INTO "trials" VALUES(2,1,'{"k": 1}','ok',NULL,NULL,'{"time_s": 1.0, "min_s": 1.0, "mean_s": 1.0, "p95_s": 1.0, "max_s": 1.0, "wall_s": 0.0014305879994935822, "cpu_s": 0.000909, "peak_memory_bytes": 32075776, "context_switches": 2, "run_s": 0.0059681470002033166}',4,'[]',1.0,0,NULL,'AMD EPYC',0,0,1.79820687459882855418e+09);
INSERT INTO "trials" VALUES(3,1,'{"k": 3}','wrong','''answer (\d+)'' in stdout is ''1'', expected ''0''','--- stdout
took 3 answer 1','{}',0,'[]',1.0,0,NULL,'AMD EPYC',0,0,1.7982068746161203385e+09);
CREATE INDEX ix_runs_search_id ON runs (search_id);
CREATE INDEX ix_trials_status ON trials (search_id, status);
CREATE INDEX ix_trials_search_id ON trials (search_id);
CREATE INDEX ix_races_search_id ON races (search_id);
CREATE INDEX ix_samples_trial_id ON samples (trial_id);
CREATE INDEX ix_samples_race_id ON samples (race_id);
CREATE INDEX ix_readings_run_id ON readings (run_id);
CREATE INDEX ix_telemetry_run_id ON telemetry (run_id);
COMMIT;
