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
INSERT INTO "races" VALUES(1,1,'8ace7843bf1d520613ce6c33f3ee86dd','[1]',2,0,1);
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
INSERT INTO "readings" VALUES(1,1,1,'0: Recorded device',0.004523516,1.0,1.7982610226211776733e+09);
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
INSERT INTO "runs" VALUES(1,1,1.79826102221052169802e+09,1.79826102372491359714e+09,'done','{"strategy": "exhaustive", "seed": 0, "confirm": true, "trials": 2}','{"host":"host","os":"Linux","pid":10997,"process_started_at":1798260998.42,"versions":{"autotune":"0.1.0","python":"3.11.7","numpy":"2.4.6","pyopencl":"2026.1.5"},"environment":{}}','{"starting": 0.5778253078460693, "baseline": 0.28391194343566895, "choosing": 0.0013802051544189453, "waiting for builds": 0.06851422043746425, "measuring": 0.001187928000035754, "recording": 0.002485036849975586, "building finalists": 6.723403930664062e-05, "watching": 0.03126239776611328, "confirming": 1.099015235900879}');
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
INSERT INTO "samples" VALUES(1,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',1,0.007364064,'{"wall_s": 0.0077109640001253865, "cpu_s": 0.007636351000000041, "work_items": 512, "work_groups": 32.0}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(2,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',1,0.007510178,'{"wall_s": 0.007650321000028271, "cpu_s": 0.007600304999999974}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(3,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',1,0.00395019,'{"wall_s": 0.004050408000011885, "cpu_s": 0.007768049999999915}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(4,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',1,0.00458407,'{"wall_s": 0.0046743990001232305, "cpu_s": 0.004657254999999916}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(5,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',1,3.30122300000000026484e-03,'{"wall_s": 0.0033564560001195787, "cpu_s": 0.004764757000000008}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(6,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',1,0.00409422,'{"wall_s": 0.004215508000015689, "cpu_s": 0.006076424999999941}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(7,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',1,3.97484600000000062869e-03,'{"wall_s": 0.0040729099998770835, "cpu_s": 0.0062392099999999395}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(8,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.0040304,'{"wall_s": 0.0041294560001006175, "cpu_s": 0.006647535999999898}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(9,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.00799098,'{"wall_s": 0.008125402000132453, "cpu_s": 0.008069073999999898}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(10,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.007974068,'{"wall_s": 0.008105254999918543, "cpu_s": 0.008071308}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(11,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.004260512,'{"wall_s": 0.004347215000052529, "cpu_s": 0.008390325000000032}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(12,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.008066983,'{"wall_s": 0.008189222000055452, "cpu_s": 0.008149232000000062}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(13,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',0,5.08750400000000050498e-03,'{"wall_s": 0.005180517999860967, "cpu_s": 0.007967944000000005}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(14,1,1,'search',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.004052151,'{"wall_s": 0.004152689999955328, "cpu_s": 0.007962271999999992}',1.79826102246252942087e+09);
INSERT INTO "samples" VALUES(15,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',1,0.000593243,'{"wall_s": 0.0006667409998044604, "cpu_s": 0.0007690719999999818, "work_items": 48, "work_groups": 3.0}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(16,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.000555021,'{"wall_s": 0.0006246420000479702, "cpu_s": 0.0007236899999999435}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(17,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,4.4633700000000004664e-04,'{"wall_s": 0.00048536999997850216, "cpu_s": 0.0005728849999999674}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(18,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.000503464,'{"wall_s": 0.0005857090000063181, "cpu_s": 0.0006674790000000819}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(19,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,4.38993000000000043771e-04,'{"wall_s": 0.0005050980000760319, "cpu_s": 0.0006049450000000789}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(20,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,4.94577000000000059111e-04,'{"wall_s": 0.0005707600000732782, "cpu_s": 0.0006537950000000681}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(21,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,5.05388000000000061143e-04,'{"wall_s": 0.0005828930000006949, "cpu_s": 0.0006702760000000252}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(22,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,5.23912000000000075555e-04,'{"wall_s": 0.0005921810000018013, "cpu_s": 0.0006860859999999747}',1.79826102248553514485e+09);
INSERT INTO "samples" VALUES(23,1,1,'repeat',NULL,NULL,'dd94b035114a','0: Recorded device',1,0.004247959,'{"wall_s": 0.004322058000070683, "cpu_s": 0.008366774000000077, "work_items": 512, "work_groups": 32.0}',1.79826102250957703594e+09);
INSERT INTO "samples" VALUES(24,1,1,'repeat',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.008122918,'{"wall_s": 0.00822667200009164, "cpu_s": 0.008215128000000016}',1.79826102250957703594e+09);
INSERT INTO "samples" VALUES(25,1,1,'repeat',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.004070916,'{"wall_s": 0.004204006000009031, "cpu_s": 0.008016394999999954}',1.79826102250957703594e+09);
INSERT INTO "samples" VALUES(26,1,1,'watch',NULL,NULL,'dd94b035114a','0: Recorded device',1,4.08530400000000053911e-03,'{"wall_s": 0.004160924999951021, "cpu_s": 0.007883006000000026, "work_items": 512, "work_groups": 32.0}',1.79826102261954712865e+09);
INSERT INTO "samples" VALUES(27,1,1,'watch',NULL,NULL,'dd94b035114a','0: Recorded device',0,5.53999200000000052712e-03,'{"wall_s": 0.005682239999941885, "cpu_s": 0.008302260999999977}',1.79826102261954712865e+09);
INSERT INTO "samples" VALUES(28,1,1,'watch',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.004523516,'{"wall_s": 0.004593806999992012, "cpu_s": 0.008383793000000028}',1.79826102261954712865e+09);
INSERT INTO "samples" VALUES(29,1,1,'watch',NULL,NULL,'dd94b035114a','0: Recorded device',0,8.10801900000000103085e-03,'{"wall_s": 0.008233665000034307, "cpu_s": 0.008182809000000013}',1.79826102261954712865e+09);
INSERT INTO "samples" VALUES(30,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',1,5.9189000000000008099e-04,'{"wall_s": 0.0006816679999701591, "cpu_s": 0.0006758359999999852, "work_items": 48, "work_groups": 3.0}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(31,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,6.00566000000000077205e-04,'{"wall_s": 0.0007002929999089247, "cpu_s": 0.0006785030000000525}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(32,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,5.99375000000000081323e-04,'{"wall_s": 0.0007016659999408148, "cpu_s": 0.0006654780000000526}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(33,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,5.93343000000000082155e-04,'{"wall_s": 0.0006829809999544523, "cpu_s": 0.0006504809999999805}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(34,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.00059683,'{"wall_s": 0.0006902550001086638, "cpu_s": 0.0006617319999999705}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(35,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.00059175,'{"wall_s": 0.0006514219999189663, "cpu_s": 0.0006451299999999938}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(36,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,0.000585979,'{"wall_s": 0.0006502900000668888, "cpu_s": 0.0006378369999999745}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(37,1,1,'check',NULL,NULL,'dd94b035114a','0: Recorded device',0,5.70921000000000058646e-04,'{"wall_s": 0.0006369850000282895, "cpu_s": 0.0006344700000000536}',1.79826102264518785473e+09);
INSERT INTO "samples" VALUES(38,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',1,0.007544452,'{"wall_s": 0.007653797000102713, "cpu_s": 0.00763421799999997, "work_items": 512, "work_groups": 32.0}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(39,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',1,0.005268292,'{"wall_s": 0.005377306999889697, "cpu_s": 0.0075761470000000886}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(40,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',1,0.004177376,'{"wall_s": 0.004237199000044711, "cpu_s": 0.007412902999999971}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(41,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',1,0.003789839,'{"wall_s": 0.003861914000026445, "cpu_s": 0.007580307000000008}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(42,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',1,3.65249200000000023846e-03,'{"wall_s": 0.00373615799981053, "cpu_s": 0.007370402000000054}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(43,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',1,3.89883300000000041982e-03,'{"wall_s": 0.003963235000128407, "cpu_s": 0.007768608999999982}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(44,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',1,0.004022505,'{"wall_s": 0.004067630999998073, "cpu_s": 0.007964357000000089}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(45,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',0,0.004079092,'{"wall_s": 0.004142772000022887, "cpu_s": 0.008072691000000076}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(46,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',0,0.003909082,'{"wall_s": 0.004001847000154157, "cpu_s": 0.007591146999999965}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(47,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',0,0.004050678,'{"wall_s": 0.00412818400013748, "cpu_s": 0.008102586000000134}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(48,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',0,0.004351533,'{"wall_s": 0.0044354399999519956, "cpu_s": 0.007739855000000073}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(49,1,1,'confirm',1,0,'dd94b035114a','0: Recorded device',0,0.003945841,'{"wall_s": 0.004025511000008919, "cpu_s": 0.00790083900000016}',1.79826102271006274223e+09);
INSERT INTO "samples" VALUES(50,1,1,'confirm',1,1,'dd94b035114a','0: Recorded device',1,0.004079493,'{"wall_s": 0.004169440999930885, "cpu_s": 0.007924763000000112, "work_items": 512, "work_groups": 32.0}',1798261022.7429);
INSERT INTO "samples" VALUES(51,1,1,'confirm',1,1,'dd94b035114a','0: Recorded device',0,0.00408908,'{"wall_s": 0.0041476710000551975, "cpu_s": 0.008056778999999903}',1798261022.7429);
INSERT INTO "samples" VALUES(52,1,1,'confirm',1,1,'dd94b035114a','0: Recorded device',0,0.003977512,'{"wall_s": 0.004048194000006333, "cpu_s": 0.007865672000000101}',1798261022.7429);
INSERT INTO "samples" VALUES(53,1,1,'confirm',1,1,'dd94b035114a','0: Recorded device',0,0.004118105,'{"wall_s": 0.004182615999980044, "cpu_s": 0.00813558900000011}',1798261022.7429);
INSERT INTO "samples" VALUES(54,1,1,'confirm',1,1,'dd94b035114a','0: Recorded device',0,3.0595690000000002641e-03,'{"wall_s": 0.0031230179999965912, "cpu_s": 0.006194878999999931}',1798261022.7429);
INSERT INTO "samples" VALUES(55,1,1,'confirm',1,1,'dd94b035114a','0: Recorded device',0,0.004051089,'{"wall_s": 0.004096513999911622, "cpu_s": 0.008071809000000041}',1798261022.7429);
INSERT INTO "samples" VALUES(56,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',1,0.004318331,'{"wall_s": 0.004583498000101827, "cpu_s": 0.008807038000000045, "work_items": 512, "work_groups": 32.0}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(57,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',1,5.05468200000000044552e-03,'{"wall_s": 0.005139650999808509, "cpu_s": 0.008235275000000097}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(58,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',1,0.006164453,'{"wall_s": 0.006295630000067831, "cpu_s": 0.008216239000000014}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(59,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',0,8.75618500000000139771e-03,'{"wall_s": 0.008883443999820884, "cpu_s": 0.008868250999999994}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(60,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',0,0.006299878,'{"wall_s": 0.006391920000169193, "cpu_s": 0.00838259099999994}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(61,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',0,0.004806607,'{"wall_s": 0.004909349000172369, "cpu_s": 0.008304615000000015}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(62,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',0,0.004144835,'{"wall_s": 0.004240044000198395, "cpu_s": 0.008351381999999963}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(63,1,1,'confirm',1,2,'410c89b12309','0: Recorded device',0,0.008418392,'{"wall_s": 0.00852635400019608, "cpu_s": 0.008519579}',1.79826102354010653491e+09);
INSERT INTO "samples" VALUES(64,1,1,'confirm',1,3,'410c89b12309','0: Recorded device',1,8.44495100000000088746e-03,'{"wall_s": 0.008567932000005385, "cpu_s": 0.008543211999999967, "work_items": 512, "work_groups": 32.0}',1.7982610235933978557e+09);
INSERT INTO "samples" VALUES(65,1,1,'confirm',1,3,'410c89b12309','0: Recorded device',0,8.49626800000000126367e-03,'{"wall_s": 0.008657581000079517, "cpu_s": 0.008588547999999974}',1.7982610235933978557e+09);
INSERT INTO "samples" VALUES(66,1,1,'confirm',1,3,'410c89b12309','0: Recorded device',0,0.004460106,'{"wall_s": 0.0045899900001131755, "cpu_s": 0.00842605399999996}',1.7982610235933978557e+09);
INSERT INTO "samples" VALUES(67,1,1,'confirm',1,3,'410c89b12309','0: Recorded device',0,0.008258051,'{"wall_s": 0.008391961999905106, "cpu_s": 0.00833486299999997}',1.7982610235933978557e+09);
INSERT INTO "samples" VALUES(68,1,1,'confirm',1,3,'410c89b12309','0: Recorded device',0,8.25470500000000106943e-03,'{"wall_s": 0.008436745999915729, "cpu_s": 0.008341814000000003}',1.7982610235933978557e+09);
INSERT INTO "samples" VALUES(69,1,1,'confirm',1,3,'410c89b12309','0: Recorded device',0,0.004324302,'{"wall_s": 0.00444809400005397, "cpu_s": 0.008532132999999997}',1.7982610235933978557e+09);
INSERT INTO "samples" VALUES(70,1,1,'confirm',1,4,'410c89b12309','0: Recorded device',1,0.004164071,'{"wall_s": 0.004252066999924864, "cpu_s": 0.00834959099999999, "work_items": 512, "work_groups": 32.0}',1.79826102363219141955e+09);
INSERT INTO "samples" VALUES(71,1,1,'confirm',1,4,'410c89b12309','0: Recorded device',0,0.004854336,'{"wall_s": 0.004979971000011574, "cpu_s": 0.008892897999999927}',1.79826102363219141955e+09);
INSERT INTO "samples" VALUES(72,1,1,'confirm',1,4,'410c89b12309','0: Recorded device',0,6.39231200000000068794e-03,'{"wall_s": 0.006484443000090323, "cpu_s": 0.008649731999999966}',1.79826102363219141955e+09);
INSERT INTO "samples" VALUES(73,1,1,'confirm',1,4,'410c89b12309','0: Recorded device',0,4.50203500000000058495e-03,'{"wall_s": 0.004593267000018386, "cpu_s": 0.008425471000000018}',1.79826102363219141955e+09);
INSERT INTO "samples" VALUES(74,1,1,'confirm',1,4,'410c89b12309','0: Recorded device',0,0.004142942,'{"wall_s": 0.0042218790001697926, "cpu_s": 0.008168650999999971}',1.79826102363219141955e+09);
INSERT INTO "samples" VALUES(75,1,1,'confirm',1,4,'410c89b12309','0: Recorded device',0,0.004257536,'{"wall_s": 0.004335944000104064, "cpu_s": 0.008444278999999999}',1.79826102363219141955e+09);
INSERT INTO "samples" VALUES(76,1,1,'confirm',1,5,'410c89b12309','0: Recorded device',1,0.004190191,'{"wall_s": 0.004275941000059902, "cpu_s": 0.008044428000000048, "work_items": 512, "work_groups": 32.0}',1.7982610236708350182e+09);
INSERT INTO "samples" VALUES(77,1,1,'confirm',1,5,'410c89b12309','0: Recorded device',0,0.004154704,'{"wall_s": 0.0042350240000814665, "cpu_s": 0.008393302999999963}',1.7982610236708350182e+09);
INSERT INTO "samples" VALUES(78,1,1,'confirm',1,5,'410c89b12309','0: Recorded device',0,0.004110941,'{"wall_s": 0.004202212999871335, "cpu_s": 0.00812471800000003}',1.7982610236708350182e+09);
INSERT INTO "samples" VALUES(79,1,1,'confirm',1,5,'410c89b12309','0: Recorded device',0,4.16092600000000055471e-03,'{"wall_s": 0.004227610000043569, "cpu_s": 0.008266935000000086}',1.7982610236708350182e+09);
INSERT INTO "samples" VALUES(80,1,1,'confirm',1,5,'410c89b12309','0: Recorded device',0,0.007252795,'{"wall_s": 0.007347261999939292, "cpu_s": 0.008477359000000018}',1.7982610236708350182e+09);
INSERT INTO "samples" VALUES(81,1,1,'confirm',1,5,'410c89b12309','0: Recorded device',0,0.004134256,'{"wall_s": 0.004241746999923635, "cpu_s": 0.008185996000000029}',1.7982610236708350182e+09);
INSERT INTO "samples" VALUES(82,1,1,'confirm',1,6,'410c89b12309','0: Recorded device',1,0.004258628,'{"wall_s": 0.004344199000115623, "cpu_s": 0.008575051, "work_items": 512, "work_groups": 32.0}',1.79826102370779371264e+09);
INSERT INTO "samples" VALUES(83,1,1,'confirm',1,6,'410c89b12309','0: Recorded device',0,4.28737300000000057242e-03,'{"wall_s": 0.00439304099995752, "cpu_s": 0.008385145999999954}',1.79826102370779371264e+09);
INSERT INTO "samples" VALUES(84,1,1,'confirm',1,6,'410c89b12309','0: Recorded device',0,0.004456049,'{"wall_s": 0.004553831999828617, "cpu_s": 0.008857349999999986}',1.79826102370779371264e+09);
INSERT INTO "samples" VALUES(85,1,1,'confirm',1,6,'410c89b12309','0: Recorded device',0,0.004209076,'{"wall_s": 0.004293212999982643, "cpu_s": 0.008443415999999981}',1.79826102370779371264e+09);
INSERT INTO "samples" VALUES(86,1,1,'confirm',1,6,'410c89b12309','0: Recorded device',0,4.25566300000000067443e-03,'{"wall_s": 0.004349799000010535, "cpu_s": 0.008407595999999962}',1.79826102370779371264e+09);
INSERT INTO "samples" VALUES(87,1,1,'confirm',1,6,'410c89b12309','0: Recorded device',0,0.004351632,'{"wall_s": 0.004441512000084913, "cpu_s": 0.00863332200000011}',1.79826102370779371264e+09);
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
INSERT INTO "searches" VALUES(1,'8c8b8495b53ee81b74d12840f9c34726','{"the [opencl] table": "0518f84b95bb2e63594c5f9c112ba5f2", "scale.cl": "9732287924d9eb9531b2085c3a1ef59d", "reference.py": "ff511f2494298ad1bac27f32e00edcf1", "the device": "c544091574c29648628392ec8f96ca18", "the driver": "fb514410cd6ddd6202712825d6f1a848"}','{"name": "Recorded device", "type": "cpu", "vendor": "Recorded vendor", "platform": "Recorded platform", "driver": "0", "index": 0, "limits": {"max_compute_units": 1, "max_clock_frequency": 2445, "max_work_group_size": 4096, "local_mem_size": 524288, "global_mem_size": 23126052864, "global_mem_cache_size": 33554432, "max_mem_alloc_size": 8589934592, "max_constant_buffer_size": 524288, "preferred_vector_width_float": 8, "max_work_item_size_x": 4096, "max_work_item_size_y": 4096, "max_work_item_size_z": 4096, "host_unified_memory": true, "has_fp64": true, "has_fp16": false}, "pci_address": "", "timer_resolution_s": 1e-09}','{"n": 512}','study.toml','{"parameters": {"SPIN": [20000, 0, 1], "WG": [16]}, "baseline": {"SPIN": 20000, "WG": 16}, "problem": {"n": 512}, "checks": [{"n": 37}], "opencl": {"source": "scale.cl", "options": ["-cl-mad-enable"], "defines": {"OFFSET": "1 + 2"}, "reference": "reference.py:scale", "buffers": {"x": {"dtype": "int32", "shape": "n"}, "y": {"dtype": "int32", "shape": "n", "role": "output"}}, "launches": [{"kernel": "scale", "global": "n", "local": "WG", "args": ["y", "x", "int32(n)"]}]}}','{"SPIN": [20000, 0, 1], "WG": [16]}','{"valid": 3, "exact": true}','{"kind": "baseline", "best": {"config": {"SPIN": 20000, "WG": 16}, "time_s": 0.004630117085465981, "interval_s": [0.001991153227211807, 0.010766614816185115], "speedup": 1.0, "speedup_interval": [1.0, 1.0], "measurements": {"time_s": 0.004630117085465981, "min_s": 0.0030595690000000003, "mean_s": 0.0050106710285714295, "p95_s": 0.008496268000000001, "max_s": 0.008756185000000001, "wall_s": 0.004349799000010535, "cpu_s": 0.008351381999999963, "cold_s": 0.007364064}, "rounds": 7}, "tied": [], "finalists": [{"config": {"SPIN": 20000, "WG": 16}, "time_s": 0.004630117085465981, "interval_s": [0.001991153227211807, 0.010766614816185115], "speedup": 1.0, "speedup_interval": [1.0, 1.0], "measurements": {"time_s": 0.004630117085465981, "min_s": 0.0030595690000000003, "mean_s": 0.0050106710285714295, "p95_s": 0.008496268000000001, "max_s": 0.008756185000000001, "wall_s": 0.004349799000010535, "cpu_s": 0.008351381999999963, "cold_s": 0.007364064}, "rounds": 7}], "no_effect": [], "warnings": ["The winner''s mean time is +18% off its median, so some runs are far out. Quieten the machine or, if slow runs matter, set objective = \"p95\" or \"mean_s\".", "The best is at the edge of the listed range in SPIN = 20000. If values beyond are possible, add them and run again; the trials so far are kept."], "terms": "8ace7843bf1d520613ce6c33f3ee86dd", "race": 1, "compared": false}');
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
INSERT INTO "trials" VALUES(1,1,'{"SPIN": 20000, "WG": 16}','ok',NULL,NULL,'{"time_s": 0.0040304, "min_s": 0.0040304, "mean_s": 0.005923228285714286, "p95_s": 0.008066983, "max_s": 0.008066983, "wall_s": 0.005180517999860967, "cpu_s": 0.008069073999999898, "run_s": 0.006425964999997241}',71,'["5ec36c7289018d3283c4bcbc333d94f2", "repeated"]',1.0,0,NULL,'0: Recorded device',0,0,1.79826102223191475865e+09);
INSERT INTO "trials" VALUES(2,1,'{"SPIN": 0, "WG": 16}','wrong','y[0] = -1, expected 105 (512 of 512 differ)',NULL,'{}',0,'[]',1.0,0,NULL,'0: Recorded device',0,0,1.79826102251928806306e+09);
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
