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
INSERT INTO "expected" VALUES(1,'ea66d36d0162fd7d395847b5e3a10e4d',X'504B030414000000080023279A5DE2E076950E0000000C00000001000000303331522829CF5728CF2F4A290600504B030414000000080023279A5D339996B8070000000500000001000000313331D233E50200504B0102140314000000080023279A5DE2E076950E0000000C00000001000000000000000000000080010000000030504B0102140314000000080023279A5D339996B8070000000500000001000000000000000000000080012D00000031504B050600000000020002005E000000530000000000');
INSERT INTO "expected" VALUES(1,'08a09dcf0fcbde52d2d3094952b81eb9',X'504B030414000000080023279A5D58365CE30D0000000B000000010000003033572829CF5728CF2F4A290600504B030414000000080023279A5D465F8F3C0600000004000000010000003133D733E50200504B0102140314000000080023279A5D58365CE30D0000000B00000001000000000000000000000080010000000030504B0102140314000000080023279A5D465F8F3C060000000400000001000000000000000000000080012C00000031504B050600000000020002005E000000510000000000');
CREATE TABLE hints (
	id INTEGER NOT NULL,
	source TEXT NOT NULL,
	config TEXT NOT NULL,
	time_s FLOAT NOT NULL,
	cpu_s FLOAT,
	wrong BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "hints" VALUES(1,'bench.log','{"hp": true, "k": 5, "label": "two words"}',0.051,0.04,0);
INSERT INTO "hints" VALUES(2,'bench.log','{"hp": true, "k": 6, "label": "two words"}',0.062,0.05,0);
INSERT INTO "hints" VALUES(3,'bench.log','{"hp": true, "k": 2, "label": "two words"}',0.02,0.01,1);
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
INSERT INTO "races" VALUES(1,1,'e55d2e86a3459a1b4c7d8f5e3b59b4d2','[1, 5, 6]',6,0,1);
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
INSERT INTO "runs" VALUES(1,1,1.79826102711671447758e+09,1.79826102832183933261e+09,'done','{"strategy": "exhaustive", "seed": 0, "confirm": true, "trials": null}','{"host":"host","os":"Linux","pid":10997,"process_started_at":1798260998.42,"versions":{"autotune":"0.1.0","python":"3.11.7","numpy":"2.4.6","pyopencl":"2026.1.5"},"environment":{}}','{"starting": 0.054883718490600586, "baseline": 0.3491244316101074, "choosing": 0.002609729766845703, "waiting for builds": 0.4459071644514552, "measuring": 0.022535514000082912, "recording": 0.008432149887084961, "checking": 0.023227691650390625, "building finalists": 0.18594717979431152, "confirming": 0.13782811164855957}');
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
INSERT INTO "samples" VALUES(1,1,1,'search',NULL,NULL,'1945a17bbdf8','Recorded device',0,0.06,'{"wall_s": 0.0016529609999906825, "cpu_s": 0.0013089999999999998, "peak_memory_bytes": 32444416, "context_switches": 1, "frames": 12.0}',1.79826102746361756326e+09);
INSERT INTO "samples" VALUES(2,1,1,'check',NULL,NULL,'1945a17bbdf8','Recorded device',0,0.06,'{"wall_s": 0.0017272399998091714, "cpu_s": 0.001338, "peak_memory_bytes": 32575488, "context_switches": 1, "frames": 12.0}',1.79826102747978878015e+09);
INSERT INTO "samples" VALUES(3,4,1,'search',NULL,NULL,'1945a17bbdf8','Recorded device',0,0.03,'{"wall_s": 0.0016947389999586449, "cpu_s": 0.0011229999999999999, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0}',1.79826102794327449796e+09);
INSERT INTO "samples" VALUES(4,5,1,'search',NULL,NULL,'1945a17bbdf8','Recorded device',0,0.04,'{"wall_s": 0.0020234959999925195, "cpu_s": 0.001326, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0}',1.79826102796328949921e+09);
INSERT INTO "samples" VALUES(5,5,1,'check',NULL,NULL,'1945a17bbdf8','Recorded device',0,0.04,'{"wall_s": 0.0019127280002066982, "cpu_s": 0.001251, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0}',1.79826102797429919237e+09);
INSERT INTO "samples" VALUES(6,6,1,'search',NULL,NULL,'1945a17bbdf8','Recorded device',0,0.05,'{"wall_s": 0.0018635460000950843, "cpu_s": 0.001144, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0}',1.79826102799176430705e+09);
INSERT INTO "samples" VALUES(7,6,1,'check',NULL,NULL,'1945a17bbdf8','Recorded device',0,0.05,'{"wall_s": 0.0019380759999876318, "cpu_s": 0.00149, "peak_memory_bytes": 32575488, "context_switches": 1, "frames": 12.0}',1.79826102819393014902e+09);
INSERT INTO "samples" VALUES(8,6,1,'confirm',1,0,'1945a17bbdf8','Recorded device',0,0.05,'{"wall_s": 0.0022653799999261537, "cpu_s": 0.001514, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.79826102821902012829e+09);
INSERT INTO "samples" VALUES(9,1,1,'confirm',1,0,'1945a17bbdf8','Recorded device',0,0.06,'{"wall_s": 0.0022364049998486735, "cpu_s": 0.001459, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.79826102823047208789e+09);
INSERT INTO "samples" VALUES(10,5,1,'confirm',1,0,'1945a17bbdf8','Recorded device',0,0.04,'{"wall_s": 0.0021623160000672215, "cpu_s": 0.001482, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.7982610282410333157e+09);
INSERT INTO "samples" VALUES(11,1,1,'confirm',1,1,'1945a17bbdf8','Recorded device',0,0.06,'{"wall_s": 0.0020565779998378275, "cpu_s": 0.001431, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.79826102825305056574e+09);
INSERT INTO "samples" VALUES(12,5,1,'confirm',1,1,'1945a17bbdf8','Recorded device',0,0.04,'{"wall_s": 0.0021748390001903317, "cpu_s": 0.0014629999999999999, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.7982610282637290955e+09);
INSERT INTO "samples" VALUES(13,6,1,'confirm',1,1,'1945a17bbdf8','Recorded device',0,0.05,'{"wall_s": 0.002122090999819193, "cpu_s": 0.001439, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.798261028273456335e+09);
INSERT INTO "samples" VALUES(14,1,1,'confirm',1,2,'1945a17bbdf8','Recorded device',0,0.06,'{"wall_s": 0.001987548999977662, "cpu_s": 0.001581, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0}',1.79826102828503203386e+09);
INSERT INTO "samples" VALUES(15,6,1,'confirm',1,2,'1945a17bbdf8','Recorded device',0,0.05,'{"wall_s": 0.0021121019999554846, "cpu_s": 0.0014889999999999999, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.79826102829498291014e+09);
INSERT INTO "samples" VALUES(16,5,1,'confirm',1,2,'1945a17bbdf8','Recorded device',0,0.04,'{"wall_s": 0.0021790969999528897, "cpu_s": 0.001469, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0}',1.79826102830532407765e+09);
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
INSERT INTO "searches" VALUES(1,'b32896a321b46214f7415ae7a3f8d184','{"the [command] table": "a68d62219a1ba3bfb14c62721c47a5b8", "./app": "ef325e75f6be8edb9fcccebf9b467738", "./build": "b42ae631f384deaa9b68beba843f95e4", "timed.dat": "084c799cd551dd1d8d5c5f9a5d593b2e", "the device": "c544091574c29648628392ec8f96ca18", "the driver": "fb514410cd6ddd6202712825d6f1a848"}','{"name": "Recorded device", "type": "cpu", "vendor": "Recorded vendor", "platform": "Recorded platform", "driver": "0", "index": null, "limits": {"max_compute_units": 1, "global_mem_size": 25273536512}, "pci_address": "", "timer_resolution_s": 0.0}','{"unit": "timed.dat", "scale": 1}','study.toml','{"parameters": {"k": {"min": 1, "max": 7}, "label": ["two words"], "hp": [true]}, "constraints": {"small": "k <= 6"}, "baseline": {"k": 6, "label": "two words", "hp": true}, "problem": {"unit": "timed.dat", "scale": 1}, "checks": [{"unit": "check.dat"}], "search": {"strategy": "exhaustive"}, "metrics": {"rate": "frames / time_s"}, "limits": {"enough": "frames > 0"}, "command": {"build": ["./build", "{label}"], "program": ["./app", "{scale}"], "flags": ["-k {k}", "-label {label}", {"text": "-hp", "when": "hp"}], "env": {"APP_K": "{k}"}, "files": {"in.dat": "{unit}"}, "time": {"pattern": "took (\\S+)", "unit": "ms"}, "measure": {"frames": {"pattern": "frames (\\d+)"}}, "expect": [{"pattern": "answer (.+)"}, {"from": "out.txt", "rtol": 1e-06}]}, "boinc": {"app_name": "app_v1", "plan_class": "opencl_102"}}','{"k": [1, 2, 3, 4, 5, 6, 7], "label": ["two words"], "hp": [true]}','{"valid": 6, "exact": true}','{"kind": "winner", "best": {"config": {"k": 4, "label": "two words", "hp": true}, "time_s": 0.04000000000000001, "interval_s": [0.04000000000000001, 0.04000000000000001], "speedup": 1.4999999999999998, "speedup_interval": [1.4999999999999998, 1.4999999999999998], "measurements": {"time_s": 0.04000000000000001, "min_s": 0.04, "mean_s": 0.04, "p95_s": 0.04, "max_s": 0.04, "wall_s": 0.0021748390001903317, "cpu_s": 0.001469, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0, "rate": 299.99999999999994}, "rounds": 3}, "tied": [], "finalists": [{"config": {"k": 4, "label": "two words", "hp": true}, "time_s": 0.04000000000000001, "interval_s": [0.04000000000000001, 0.04000000000000001], "speedup": 1.4999999999999998, "speedup_interval": [1.4999999999999998, 1.4999999999999998], "measurements": {"time_s": 0.04000000000000001, "min_s": 0.04, "mean_s": 0.04, "p95_s": 0.04, "max_s": 0.04, "wall_s": 0.0021748390001903317, "cpu_s": 0.001469, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0, "rate": 299.99999999999994}, "rounds": 3}, {"config": {"k": 5, "label": "two words", "hp": true}, "time_s": 0.05000000000000001, "interval_s": [0.05000000000000001, 0.05000000000000001], "speedup": 1.1999999999999997, "speedup_interval": [1.1999999999999997, 1.1999999999999997], "measurements": {"time_s": 0.05000000000000001, "min_s": 0.05, "mean_s": 0.05000000000000001, "p95_s": 0.05, "max_s": 0.05, "wall_s": 0.002122090999819193, "cpu_s": 0.0014889999999999999, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0, "rate": 239.99999999999994}, "rounds": 3}, {"config": {"k": 6, "label": "two words", "hp": true}, "time_s": 0.05999999999999997, "interval_s": [0.059999999999999894, 0.06000000000000005], "speedup": 1.0, "speedup_interval": [1.0, 1.0], "measurements": {"time_s": 0.05999999999999997, "min_s": 0.06, "mean_s": 0.06, "p95_s": 0.06, "max_s": 0.06, "wall_s": 0.0020565779998378275, "cpu_s": 0.001459, "peak_memory_bytes": 32575488, "context_switches": 4, "frames": 12.0, "rate": 200.0000000000001}, "rounds": 3}], "no_effect": [], "warnings": [], "terms": "e55d2e86a3459a1b4c7d8f5e3b59b4d2", "race": 1, "compared": false}');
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
INSERT INTO "trials" VALUES(1,1,'{"hp": true, "k": 6, "label": "two words"}','ok',NULL,NULL,'{"time_s": 0.06, "min_s": 0.06, "mean_s": 0.06, "p95_s": 0.06, "max_s": 0.06, "wall_s": 0.0016529609999906825, "cpu_s": 0.0013089999999999998, "peak_memory_bytes": 32444416, "context_switches": 1, "frames": 12.0, "run_s": 0.005423704000122598}',4,'["08a09dcf0fcbde52d2d3094952b81eb9"]',1.0,0,NULL,'Recorded device',0,0,1.79826102745110654834e+09);
INSERT INTO "trials" VALUES(2,1,'{"hp": true, "k": 1, "label": "two words"}','crashed','exited with status 3: out of range','--- stderr
out of range','{}',0,'[]',1.0,0,NULL,'Recorded device',0,0,1.79826102791850543022e+09);
INSERT INTO "trials" VALUES(3,1,'{"hp": true, "k": 2, "label": "two words"}','wrong','''answer (.+)'' in stdout is ''0 two words'', expected ''42 two words''','--- stdout
answer 0 two words
frames 12
took 20','{}',0,'[]',1.0,0,NULL,'Recorded device',0,0,1.79826102793076062205e+09);
INSERT INTO "trials" VALUES(4,1,'{"hp": true, "k": 3, "label": "two words"}','wrong','with unit=check.dat: ''answer (.+)'' in stdout is ''0 two words'', expected ''7 two words''','--- stdout
answer 0 two words
frames 12
took 30','{"time_s": 0.03, "min_s": 0.03, "mean_s": 0.03, "p95_s": 0.03, "max_s": 0.03, "wall_s": 0.0016947389999586449, "cpu_s": 0.0011229999999999999, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0, "run_s": 0.0039062270000158605}',1,'["08a09dcf0fcbde52d2d3094952b81eb9"]',1.0,0,NULL,'Recorded device',0,0,1.79826102793792796138e+09);
INSERT INTO "trials" VALUES(5,1,'{"hp": true, "k": 4, "label": "two words"}','ok',NULL,NULL,'{"time_s": 0.04, "min_s": 0.04, "mean_s": 0.04, "p95_s": 0.04, "max_s": 0.04, "wall_s": 0.0020234959999925195, "cpu_s": 0.001326, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0, "run_s": 0.004608314000051905}',4,'["08a09dcf0fcbde52d2d3094952b81eb9"]',1.0,0,NULL,'Recorded device',0,0,1.79826102795683670041e+09);
INSERT INTO "trials" VALUES(6,1,'{"hp": true, "k": 5, "label": "two words"}','ok',NULL,NULL,'{"time_s": 0.05, "min_s": 0.05, "mean_s": 0.05, "p95_s": 0.05, "max_s": 0.05, "wall_s": 0.0018635460000950843, "cpu_s": 0.001144, "peak_memory_bytes": 32575488, "context_switches": 2, "frames": 12.0, "run_s": 0.004375257999981841}',4,'["08a09dcf0fcbde52d2d3094952b81eb9"]',1.0,0,NULL,'Recorded device',0,0,1.79826102798508024216e+09);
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
