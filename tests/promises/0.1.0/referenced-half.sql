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
INSERT INTO "expected" VALUES(1,'6129b3e0671e622d127b9882cc656832',X'504B030414000000080026279A5D88B024320400000002000000010000003033310200504B0102140314000000080026279A5D88B02432040000000200000001000000000000000000000080010000000030504B050600000000010001002F000000230000000000');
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
INSERT INTO "races" VALUES(1,1,'bd09295a7eaf0c47a7834bdb76187134','[1]',2,0,1);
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
INSERT INTO "runs" VALUES(1,1,1.79826103200761342046e+09,1.798261032307611227e+09,'done','{"strategy": "exhaustive", "seed": 0, "confirm": true, "trials": 2}','{"host":"host","os":"Linux","pid":10997,"process_started_at":1798260998.42,"versions":{"autotune":"0.1.0","python":"3.11.7","numpy":"2.4.6","pyopencl":"2026.1.5"},"environment":{}}','{"starting": 0.060643672943115234, "baseline": 0.23820209503173828, "choosing": 0.0008325576782226562, "waiting for builds": 0.0014623105064401898, "measuring": 0.003358990000151607, "recording": 0.0010035037994384766, "building finalists": 3.647804260253906e-05, "confirming": 0.03140616416931152}');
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
INSERT INTO "samples" VALUES(1,1,1,'search',NULL,NULL,'416869e43e05','Recorded device',0,0.004,'{"wall_s": 0.0013538999999127554, "cpu_s": 0.0009839999999999998, "peak_memory_bytes": 32485376, "context_switches": 1}',1.79826103226013922693e+09);
INSERT INTO "samples" VALUES(2,1,1,'confirm',1,0,'416869e43e05','Recorded device',0,0.004,'{"wall_s": 0.001505916000041907, "cpu_s": 0.001151, "peak_memory_bytes": 32485376, "context_switches": 1}',1.7982610322860896587e+09);
INSERT INTO "samples" VALUES(3,1,1,'confirm',1,1,'416869e43e05','Recorded device',0,0.004,'{"wall_s": 0.0014118290000624256, "cpu_s": 0.001102, "peak_memory_bytes": 32616448, "context_switches": 1}',1.79826103229289960857e+09);
INSERT INTO "samples" VALUES(4,1,1,'confirm',1,2,'416869e43e05','Recorded device',0,0.004,'{"wall_s": 0.001658751000150005, "cpu_s": 0.001233, "peak_memory_bytes": 32616448, "context_switches": 2}',1.79826103230016112331e+09);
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
INSERT INTO "searches" VALUES(1,'8bc12f931bc1c134f0950b4500fdace7','{"the [command] table": "861a16ad4ef9bfd9740215c5a48bdc00", "./app": "1f6c123774877276d36bebf0361614a1", "./reference": "dd16e11f9cde54d1388c4765dd6efeba", "the device": "c544091574c29648628392ec8f96ca18", "the driver": "fb514410cd6ddd6202712825d6f1a848"}','{"name": "Recorded device", "type": "cpu", "vendor": "Recorded vendor", "platform": "Recorded platform", "driver": "0", "index": null, "limits": {"max_compute_units": 1, "global_mem_size": 25273536512}, "pci_address": "", "timer_resolution_s": 0.0}','{}','study.toml','{"parameters": {"k": [4, 1, 3, 2]}, "baseline": {"k": 4}, "command": {"program": ["./app"], "flags": ["{k}"], "reference": ["./reference"], "time": {"pattern": "took (\\S+)", "unit": "ms"}, "expect": [{"pattern": "answer (\\d+)"}]}}','{"k": [4, 1, 3, 2]}','{"valid": 4, "exact": true}','{"kind": "baseline", "best": {"config": {"k": 4}, "time_s": 0.004000000000000002, "interval_s": [0.004000000000000002, 0.004000000000000002], "speedup": 1.0, "speedup_interval": [1.0, 1.0], "measurements": {"time_s": 0.004000000000000002, "min_s": 0.004, "mean_s": 0.004, "p95_s": 0.004, "max_s": 0.004, "wall_s": 0.001505916000041907, "cpu_s": 0.001151, "peak_memory_bytes": 32616448, "context_switches": 1}, "rounds": 3}, "tied": [], "finalists": [{"config": {"k": 4}, "time_s": 0.004000000000000002, "interval_s": [0.004000000000000002, 0.004000000000000002], "speedup": 1.0, "speedup_interval": [1.0, 1.0], "measurements": {"time_s": 0.004000000000000002, "min_s": 0.004, "mean_s": 0.004, "p95_s": 0.004, "max_s": 0.004, "wall_s": 0.001505916000041907, "cpu_s": 0.001151, "peak_memory_bytes": 32616448, "context_switches": 1}, "rounds": 3}], "no_effect": [], "warnings": ["The best is at the edge of the listed range in k = 4. If values beyond are possible, add them and run again; the trials so far are kept."], "terms": "bd09295a7eaf0c47a7834bdb76187134", "race": 1, "compared": false}');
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
INSERT INTO "trials" VALUES(1,1,'{"k": 4}','ok',NULL,NULL,'{"time_s": 0.004, "min_s": 0.004, "mean_s": 0.004, "p95_s": 0.004, "max_s": 0.004, "wall_s": 0.0013538999999127554, "cpu_s": 0.0009839999999999998, "peak_memory_bytes": 32485376, "context_switches": 1, "run_s": 0.0024577599999702215}',4,'[]',1.0,0,NULL,'Recorded device',0,0,1.79826103225120782855e+09);
INSERT INTO "trials" VALUES(2,1,'{"k": 1}','wrong','''answer (\d+)'' in stdout is ''0'', expected ''42''','--- stdout
took 1 answer 0','{}',0,'[]',1.0,0,NULL,'Recorded device',0,0,1.79826103226790666575e+09);
CREATE INDEX ix_runs_search_id ON runs (search_id);
CREATE INDEX ix_trials_status ON trials (search_id, status);
CREATE INDEX ix_trials_search_id ON trials (search_id);
CREATE INDEX ix_races_search_id ON races (search_id);
CREATE INDEX ix_samples_trial_id ON samples (trial_id);
CREATE INDEX ix_samples_race_id ON samples (race_id);
CREATE INDEX ix_readings_run_id ON readings (run_id);
CREATE INDEX ix_telemetry_run_id ON telemetry (run_id);
COMMIT;
PRAGMA application_id = 1096044101;
PRAGMA user_version = 1;
