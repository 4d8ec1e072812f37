BEGIN TRANSACTION;
CREATE TABLE `account` (
          `id` text PRIMARY KEY,
          `email` text NOT NULL,
          `url` text NOT NULL,
          `access_token` text NOT NULL,
          `refresh_token` text NOT NULL,
          `token_expiry` integer,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL
        );
CREATE TABLE `account_state` (
          `id` integer PRIMARY KEY,
          `active_account_id` text,
          `active_org_id` text,
          CONSTRAINT `fk_account_state_active_account_id_account_id_fk` FOREIGN KEY (`active_account_id`) REFERENCES `account`(`id`) ON DELETE SET NULL
        );
CREATE TABLE `control_account` (
          `email` text NOT NULL,
          `url` text NOT NULL,
          `access_token` text NOT NULL,
          `refresh_token` text NOT NULL,
          `token_expiry` integer,
          `active` integer NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          CONSTRAINT `control_account_pk` PRIMARY KEY(`email`, `url`)
        );
CREATE TABLE `credential` (
          `id` text PRIMARY KEY,
          `integration_id` text,
          `label` text NOT NULL,
          `value` text NOT NULL,
          `connector_id` text,
          `method_id` text,
          `active` integer,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL
        );
CREATE TABLE `data_migration` (
          `name` text PRIMARY KEY,
          `time_completed` integer NOT NULL
        );
CREATE TABLE `event` (
          `id` text PRIMARY KEY,
          `aggregate_id` text NOT NULL,
          `seq` integer NOT NULL,
          `type` text NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_event_aggregate_id_event_sequence_aggregate_id_fk` FOREIGN KEY (`aggregate_id`) REFERENCES `event_sequence`(`aggregate_id`) ON DELETE CASCADE
        );
INSERT INTO "event" VALUES('evt_2d5b59e6b001J1I3C0Inj3BwF1','ses_d2a4a6197ffe1kHfoYe1HVF2lH',0,'session.created.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","slug":"misty-moon","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:22:59.304Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881779304,"updated":1798881779304}}}');
INSERT INTO "event" VALUES('evt_2d5b59f51001a8rguxDfjXMK24','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1,'message.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"msg_2d5b59f41001EooXvhP6ElQaD8","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","role":"user","time":{"created":1798881779522},"agent":"build","model":{"providerID":"mock","modelID":"m1"}}}');
INSERT INTO "event" VALUES('evt_2d5b59f79001M3SyBMWVToUo1E','ses_d2a4a6197ffe1kHfoYe1HVF2lH',2,'message.part.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","part":{"id":"prt_2d5b59f50001aC7J7uKeVU9nrd","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","messageID":"msg_2d5b59f41001EooXvhP6ElQaD8","type":"text","text":"​Workspace: /{ROOT}/home/.local/share/dexly-companion/web/opencode/workspace\n"},"time":1798881779570}');
INSERT INTO "event" VALUES('evt_2d5b59f83001jttvLsuLfhQCw3','ses_d2a4a6197ffe1kHfoYe1HVF2lH',3,'message.part.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","part":{"id":"prt_2d5b59f50002qj9I7yygfuFFjK","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","messageID":"msg_2d5b59f41001EooXvhP6ElQaD8","type":"text","text":"question 0\nSAY kept 0"},"time":1798881779586}');
INSERT INTO "event" VALUES('evt_2d5b59f85001DXAkUqzaIVDLT4','ses_d2a4a6197ffe1kHfoYe1HVF2lH',4,'session.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","slug":"misty-moon","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:22:59.304Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881779304,"updated":1798881779588}}}');
INSERT INTO "event" VALUES('evt_2d5b5a025001H71gXW20ASIhkb','ses_d2a4a6197ffe1kHfoYe1HVF2lH',5,'message.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"msg_2d5b5a025001cAlqHS40vogoa9","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","role":"assistant","time":{"created":1798881779749},"parentID":"msg_2d5b59f41001EooXvhP6ElQaD8","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO "event" VALUES('evt_2d5b5a2490012N0GiJ7ZyjosN1','ses_d2a4a6197ffe1kHfoYe1HVF2lH',6,'session.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","slug":"misty-moon","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881779304,"updated":1798881779588}}}');
INSERT INTO "event" VALUES('evt_2d5b5a4b60018p8xaTsyM56Ba3','ses_d2a4a6197ffe1kHfoYe1HVF2lH',7,'session.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","slug":"misty-moon","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881779304,"updated":1798881780898}}}');
INSERT INTO "event" VALUES('evt_2d5b5a6980014QHTvanLKdJyxo','ses_d2a4a6197ffe1kHfoYe1HVF2lH',8,'message.part.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","part":{"id":"prt_2d5b5a697001w58qvy4G1OkyLh","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","messageID":"msg_2d5b5a025001cAlqHS40vogoa9","type":"step-start"},"time":1798881781400}');
INSERT INTO "event" VALUES('evt_2d5b5a6a5001GLGPI917yWGvmE','ses_d2a4a6197ffe1kHfoYe1HVF2lH',9,'message.part.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","part":{"id":"prt_2d5b5a6a5001dMtCqx3WZJ6hU2","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","messageID":"msg_2d5b5a025001cAlqHS40vogoa9","type":"text","text":"","time":{"start":1798881781413}},"time":1798881781413}');
INSERT INTO "event" VALUES('evt_2d5b5a6cb001Z1JEMxNR3KBc14','ses_d2a4a6197ffe1kHfoYe1HVF2lH',10,'message.part.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","part":{"id":"prt_2d5b5a6a5001dMtCqx3WZJ6hU2","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","messageID":"msg_2d5b5a025001cAlqHS40vogoa9","type":"text","text":"kept 0","time":{"start":1798881781413,"end":1798881781451}},"time":1798881781451}');
INSERT INTO "event" VALUES('evt_2d5b5a6e0001m0UTBum7VFVSao','ses_d2a4a6197ffe1kHfoYe1HVF2lH',11,'message.part.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","part":{"id":"prt_2d5b5a6df001JNMLvMrjIy2oSj","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","messageID":"msg_2d5b5a025001cAlqHS40vogoa9","type":"step-finish","reason":"stop","cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798881781472}');
INSERT INTO "event" VALUES('evt_2d5b5a6e20017UN0Fpta1t7h1h','ses_d2a4a6197ffe1kHfoYe1HVF2lH',12,'message.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"msg_2d5b5a025001cAlqHS40vogoa9","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","role":"assistant","time":{"created":1798881779749},"parentID":"msg_2d5b59f41001EooXvhP6ElQaD8","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b5a6ff001647AYveIzT3Xiq','ses_d2a4a6197ffe1kHfoYe1HVF2lH',13,'message.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"msg_2d5b5a025001cAlqHS40vogoa9","sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","role":"assistant","time":{"created":1798881779749,"completed":1798881781503},"parentID":"msg_2d5b59f41001EooXvhP6ElQaD8","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b5a752001TNF3ivYON0C4HI','ses_d2a4a6197ffe1kHfoYe1HVF2lH',14,'session.updated.1','{"sessionID":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","info":{"id":"ses_d2a4a6197ffe1kHfoYe1HVF2lH","slug":"misty-moon","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881779304,"updated":1798881781585}}}');
INSERT INTO "event" VALUES('evt_2d5b5aea3002VL1SqEsPSMvyAj','ses_d2a4a515cffeQQke9tzOtlSB6a',0,'session.created.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"ses_d2a4a515cffeQQke9tzOtlSB6a","slug":"clever-planet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:03.459Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881783459,"updated":1798881783459}}}');
INSERT INTO "event" VALUES('evt_2d5b5af720016EBwqSRHg92JFg','ses_d2a4a515cffeQQke9tzOtlSB6a',1,'message.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"msg_2d5b5af71001n7vutX6VnWB6Is","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","role":"user","time":{"created":1798881783665},"agent":"build","model":{"providerID":"mock","modelID":"m1"}}}');
INSERT INTO "event" VALUES('evt_2d5b5af770015VUf4IZR1tAyEp','ses_d2a4a515cffeQQke9tzOtlSB6a',2,'message.part.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","part":{"id":"prt_2d5b5af72001DgtplQxqLYP16s","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","messageID":"msg_2d5b5af71001n7vutX6VnWB6Is","type":"text","text":"​Workspace: /{ROOT}/workspace\n"},"time":1798881783671}');
INSERT INTO "event" VALUES('evt_2d5b5af78001QG2djItZ0AD3kc','ses_d2a4a515cffeQQke9tzOtlSB6a',3,'message.part.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","part":{"id":"prt_2d5b5af72002fCSsWmR0bBWwQj","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","messageID":"msg_2d5b5af71001n7vutX6VnWB6Is","type":"text","text":"question 1\nSAY kept 1"},"time":1798881783672}');
INSERT INTO "event" VALUES('evt_2d5b5af87001v9k4oF6Pml4Nq9','ses_d2a4a515cffeQQke9tzOtlSB6a',4,'session.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"ses_d2a4a515cffeQQke9tzOtlSB6a","slug":"clever-planet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:03.459Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881783459,"updated":1798881783687}}}');
INSERT INTO "event" VALUES('evt_2d5b5afd2001KHD6CBgn9RQeMF','ses_d2a4a515cffeQQke9tzOtlSB6a',5,'message.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"msg_2d5b5afd2001EFb1GlvUSp0k44","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","role":"assistant","time":{"created":1798881783762},"parentID":"msg_2d5b5af71001n7vutX6VnWB6Is","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO "event" VALUES('evt_2d5b5b053001Vlhp3qD2d2cACj','ses_d2a4a515cffeQQke9tzOtlSB6a',6,'session.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"ses_d2a4a515cffeQQke9tzOtlSB6a","slug":"clever-planet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:03.459Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881783459,"updated":1798881783873}}}');
INSERT INTO "event" VALUES('evt_2d5b5b073001XIx6LnOcHyAWeI','ses_d2a4a515cffeQQke9tzOtlSB6a',7,'message.part.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","part":{"id":"prt_2d5b5b073001M2ebO9wlBj85A6","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","messageID":"msg_2d5b5afd2001EFb1GlvUSp0k44","type":"step-start"},"time":1798881783923}');
INSERT INTO "event" VALUES('evt_2d5b5b0760012X2oH31utEYX1f','ses_d2a4a515cffeQQke9tzOtlSB6a',8,'message.part.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","part":{"id":"prt_2d5b5b075001rJdNi1KlO8DF4V","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","messageID":"msg_2d5b5afd2001EFb1GlvUSp0k44","type":"text","text":"","time":{"start":1798881783925}},"time":1798881783925}');
INSERT INTO "event" VALUES('evt_2d5b5b0a5001xnLKoga0kwLBDn','ses_d2a4a515cffeQQke9tzOtlSB6a',9,'message.part.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","part":{"id":"prt_2d5b5b075001rJdNi1KlO8DF4V","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","messageID":"msg_2d5b5afd2001EFb1GlvUSp0k44","type":"text","text":"kept 1","time":{"start":1798881783925,"end":1798881783973}},"time":1798881783973}');
INSERT INTO "event" VALUES('evt_2d5b5b0b70017cpifB4oXmg1Uy','ses_d2a4a515cffeQQke9tzOtlSB6a',10,'message.part.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","part":{"id":"prt_2d5b5b0b7001WsdSM4raDcKlFg","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","messageID":"msg_2d5b5afd2001EFb1GlvUSp0k44","type":"step-finish","reason":"stop","cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798881783991}');
INSERT INTO "event" VALUES('evt_2d5b5b0b9001iqneeBIBICmulm','ses_d2a4a515cffeQQke9tzOtlSB6a',11,'message.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"msg_2d5b5afd2001EFb1GlvUSp0k44","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","role":"assistant","time":{"created":1798881783762},"parentID":"msg_2d5b5af71001n7vutX6VnWB6Is","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b5b0d6001XGk8G80Mhp37CA','ses_d2a4a515cffeQQke9tzOtlSB6a',12,'message.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"msg_2d5b5afd2001EFb1GlvUSp0k44","sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","role":"assistant","time":{"created":1798881783762,"completed":1798881784022},"parentID":"msg_2d5b5af71001n7vutX6VnWB6Is","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b5b106001LDpiaxUQsTm5iv','ses_d2a4a515cffeQQke9tzOtlSB6a',13,'session.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"ses_d2a4a515cffeQQke9tzOtlSB6a","slug":"clever-planet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881783459,"updated":1798881783873}}}');
INSERT INTO "event" VALUES('evt_2d5b5b11c001CI14vhmYQFpqmJ','ses_d2a4a515cffeQQke9tzOtlSB6a',14,'session.updated.1','{"sessionID":"ses_d2a4a515cffeQQke9tzOtlSB6a","info":{"id":"ses_d2a4a515cffeQQke9tzOtlSB6a","slug":"clever-planet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881783459,"updated":1798881784092}}}');
CREATE TABLE `event_sequence` (
          `aggregate_id` text PRIMARY KEY,
          `seq` integer NOT NULL,
          `owner_id` text
        );
INSERT INTO "event_sequence" VALUES('ses_d2a4a6197ffe1kHfoYe1HVF2lH',14,NULL);
INSERT INTO "event_sequence" VALUES('ses_d2a4a515cffeQQke9tzOtlSB6a',14,NULL);
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2d5b59f41001EooXvhP6ElQaD8','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1798881779522,1798881779568,'{"role":"user","time":{"created":1798881779522},"agent":"build","model":{"providerID":"mock","modelID":"m1"}}');
INSERT INTO "message" VALUES('msg_2d5b5a025001cAlqHS40vogoa9','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1798881779749,1798881781504,'{"parentID":"msg_2d5b59f41001EooXvhP6ElQaD8","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"m1","providerID":"mock","time":{"created":1798881779749,"completed":1798881781503},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2d5b5af71001n7vutX6VnWB6Is','ses_d2a4a515cffeQQke9tzOtlSB6a',1798881783665,1798881783671,'{"role":"user","time":{"created":1798881783665},"agent":"build","model":{"providerID":"mock","modelID":"m1"}}');
INSERT INTO "message" VALUES('msg_2d5b5afd2001EFb1GlvUSp0k44','ses_d2a4a515cffeQQke9tzOtlSB6a',1798881783762,1798881784025,'{"parentID":"msg_2d5b5af71001n7vutX6VnWB6Is","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"m1","providerID":"mock","time":{"created":1798881783762,"completed":1798881784022},"finish":"stop"}');
CREATE TABLE "migration" (id TEXT PRIMARY KEY, time_completed INTEGER NOT NULL);
INSERT INTO "migration" VALUES('20260127222353_familiar_lady_ursula',1798881768492);
INSERT INTO "migration" VALUES('20260211171708_add_project_commands',1798881768493);
INSERT INTO "migration" VALUES('20260213144116_wakeful_the_professor',1798881768493);
INSERT INTO "migration" VALUES('20260225215848_workspace',1798881768493);
INSERT INTO "migration" VALUES('20260227213759_add_session_workspace_id',1798881768493);
INSERT INTO "migration" VALUES('20260228203230_blue_harpoon',1798881768493);
INSERT INTO "migration" VALUES('20260303231226_add_workspace_fields',1798881768493);
INSERT INTO "migration" VALUES('20260309230000_move_org_to_state',1798881768493);
INSERT INTO "migration" VALUES('20260312043431_session_message_cursor',1798881768493);
INSERT INTO "migration" VALUES('20260323234822_events',1798881768493);
INSERT INTO "migration" VALUES('20260410174513_workspace-name',1798881768493);
INSERT INTO "migration" VALUES('20260413175956_chief_energizer',1798881768493);
INSERT INTO "migration" VALUES('20260423070820_add_icon_url_override',1798881768493);
INSERT INTO "migration" VALUES('20260427172553_slow_nightmare',1798881768494);
INSERT INTO "migration" VALUES('20260428004200_add_session_path',1798881768494);
INSERT INTO "migration" VALUES('20260501142318_next_venus',1798881768494);
INSERT INTO "migration" VALUES('20260504145000_add_sync_owner',1798881768494);
INSERT INTO "migration" VALUES('20260507164347_add_workspace_time',1798881768494);
INSERT INTO "migration" VALUES('20260510033149_session_usage',1798881768494);
INSERT INTO "migration" VALUES('20260511000411_data_migration_state',1798881768604);
INSERT INTO "migration" VALUES('20260511173437_session-metadata',1798881768611);
INSERT INTO "migration" VALUES('20260601010001_normalize_storage_paths',1798881768611);
INSERT INTO "migration" VALUES('20260601202201_amazing_prowler',1798881768611);
INSERT INTO "migration" VALUES('20260602002951_lowly_union_jack',1798881768612);
INSERT INTO "migration" VALUES('20260602182828_add_project_directories',1798881768612);
INSERT INTO "migration" VALUES('20260603001617_session_message_projection_indexes',1798881768612);
INSERT INTO "migration" VALUES('20260603040000_session_message_projection_order',1798881768612);
INSERT INTO "migration" VALUES('20260603141458_session_input_inbox',1798881768612);
INSERT INTO "migration" VALUES('20260603160727_jittery_ezekiel_stane',1798881768612);
INSERT INTO "migration" VALUES('20260604172448_event_sourced_session_input',1798881768612);
INSERT INTO "migration" VALUES('20260605003541_add_session_context_snapshot',1798881768612);
INSERT INTO "migration" VALUES('20260605042240_add_context_epoch_agent',1798881768612);
INSERT INTO "migration" VALUES('20260611035744_credential',1798881768612);
INSERT INTO "migration" VALUES('20260611192811_lush_chimera',1798881768612);
INSERT INTO "migration" VALUES('20260612174303_project_dir_strategy',1798881768612);
INSERT INTO "migration" VALUES('20260622142730_simplify_session_context_epoch',1798881768612);
INSERT INTO "migration" VALUES('20260622170816_reset_v2_session_state',1798881768612);
INSERT INTO "migration" VALUES('20260622202450_simplify_session_input',1798881768613);
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2d5b59f50001aC7J7uKeVU9nrd','msg_2d5b59f41001EooXvhP6ElQaD8','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1798881779570,1798881779578,'{"type":"text","text":"​Workspace: /{ROOT}/home/.local/share/dexly-companion/web/opencode/workspace\n"}');
INSERT INTO "part" VALUES('prt_2d5b59f50002qj9I7yygfuFFjK','msg_2d5b59f41001EooXvhP6ElQaD8','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1798881779586,1798881779587,'{"type":"text","text":"question 0\nSAY kept 0"}');
INSERT INTO "part" VALUES('prt_2d5b5a697001w58qvy4G1OkyLh','msg_2d5b5a025001cAlqHS40vogoa9','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1798881781400,1798881781411,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2d5b5a6a5001dMtCqx3WZJ6hU2','msg_2d5b5a025001cAlqHS40vogoa9','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1798881781413,1798881781455,'{"type":"text","text":"kept 0","time":{"start":1798881781413,"end":1798881781451}}');
INSERT INTO "part" VALUES('prt_2d5b5a6df001JNMLvMrjIy2oSj','msg_2d5b5a025001cAlqHS40vogoa9','ses_d2a4a6197ffe1kHfoYe1HVF2lH',1798881781472,1798881781473,'{"reason":"stop","type":"step-finish","tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO "part" VALUES('prt_2d5b5af72001DgtplQxqLYP16s','msg_2d5b5af71001n7vutX6VnWB6Is','ses_d2a4a515cffeQQke9tzOtlSB6a',1798881783671,1798881783672,'{"type":"text","text":"​Workspace: /{ROOT}/workspace\n"}');
INSERT INTO "part" VALUES('prt_2d5b5af72002fCSsWmR0bBWwQj','msg_2d5b5af71001n7vutX6VnWB6Is','ses_d2a4a515cffeQQke9tzOtlSB6a',1798881783672,1798881783686,'{"type":"text","text":"question 1\nSAY kept 1"}');
INSERT INTO "part" VALUES('prt_2d5b5b073001M2ebO9wlBj85A6','msg_2d5b5afd2001EFb1GlvUSp0k44','ses_d2a4a515cffeQQke9tzOtlSB6a',1798881783923,1798881783925,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2d5b5b075001rJdNi1KlO8DF4V','msg_2d5b5afd2001EFb1GlvUSp0k44','ses_d2a4a515cffeQQke9tzOtlSB6a',1798881783925,1798881783974,'{"type":"text","text":"kept 1","time":{"start":1798881783925,"end":1798881783973}}');
INSERT INTO "part" VALUES('prt_2d5b5b0b7001WsdSM4raDcKlFg','msg_2d5b5afd2001EFb1GlvUSp0k44','ses_d2a4a515cffeQQke9tzOtlSB6a',1798881783991,1798881783992,'{"reason":"stop","type":"step-finish","tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
CREATE TABLE `permission` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `action` text NOT NULL,
          `resource` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          CONSTRAINT `fk_permission_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `project` (
          `id` text PRIMARY KEY,
          `worktree` text NOT NULL,
          `vcs` text,
          `name` text,
          `icon_url` text,
          `icon_url_override` text,
          `icon_color` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_initialized` integer,
          `sandboxes` text NOT NULL,
          `commands` text
        );
INSERT INTO "project" VALUES('global','/',NULL,NULL,NULL,NULL,NULL,1798881770848,1798881775346,NULL,'[]',NULL);
CREATE TABLE `project_directory` (
          `project_id` text NOT NULL,
          `directory` text NOT NULL,
          `type` text,
          `strategy` text,
          `time_created` integer NOT NULL,
          CONSTRAINT `project_directory_pk` PRIMARY KEY(`project_id`, `directory`),
          CONSTRAINT `fk_project_directory_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d2a4a6197ffe1kHfoYe1HVF2lH','global',NULL,NULL,'misty-moon','/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','Scripted title','1.18.18',NULL,0,0,0,NULL,NULL,0.0,10,5,0,0,0,NULL,NULL,'build','{"id":"m1","providerID":"mock"}',1798881779304,1798881781585,NULL,NULL);
INSERT INTO "session" VALUES('ses_d2a4a515cffeQQke9tzOtlSB6a','global',NULL,NULL,'clever-planet','/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','Scripted title','1.18.18',NULL,0,0,0,NULL,NULL,0.0,10,5,0,0,0,NULL,NULL,'build','{"id":"m1","providerID":"mock"}',1798881783459,1798881784092,NULL,NULL);
CREATE TABLE `session_context_epoch` (
          `session_id` text PRIMARY KEY,
          `baseline` text NOT NULL,
          `snapshot` text NOT NULL,
          `baseline_seq` integer NOT NULL,
          CONSTRAINT `fk_session_context_epoch_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `session_input` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `prompt` text NOT NULL,
          `delivery` text NOT NULL,
          `admitted_seq` integer NOT NULL,
          `promoted_seq` integer,
          `time_created` integer NOT NULL,
          CONSTRAINT `fk_session_input_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `session_message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `type` text NOT NULL,
          `seq` integer NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_session_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `session_share` (
          `session_id` text PRIMARY KEY,
          `id` text NOT NULL,
          `secret` text NOT NULL,
          `url` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          CONSTRAINT `fk_session_share_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `todo` (
          `session_id` text NOT NULL,
          `content` text NOT NULL,
          `status` text NOT NULL,
          `priority` text NOT NULL,
          `position` integer NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          CONSTRAINT `todo_pk` PRIMARY KEY(`session_id`, `position`),
          CONSTRAINT `fk_todo_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
CREATE TABLE `workspace` (
          `id` text PRIMARY KEY,
          `type` text NOT NULL,
          `name` text DEFAULT '' NOT NULL,
          `branch` text,
          `directory` text,
          `extra` text,
          `project_id` text NOT NULL,
          `time_used` integer NOT NULL,
          CONSTRAINT `fk_workspace_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
CREATE UNIQUE INDEX `event_aggregate_seq_idx` ON `event` (`aggregate_id`,`seq`);
CREATE INDEX `event_aggregate_type_seq_idx` ON `event` (`aggregate_id`,`type`,`seq`);
CREATE UNIQUE INDEX `permission_project_action_resource_idx` ON `permission` (`project_id`,`action`,`resource`);
CREATE INDEX `message_session_time_created_id_idx` ON `message` (`session_id`,`time_created`,`id`);
CREATE INDEX `part_message_id_id_idx` ON `part` (`message_id`,`id`);
CREATE INDEX `part_session_idx` ON `part` (`session_id`);
CREATE INDEX `session_input_session_pending_delivery_seq_idx` ON `session_input` (`session_id`,`promoted_seq`,`delivery`,`admitted_seq`);
CREATE UNIQUE INDEX `session_input_session_admitted_seq_idx` ON `session_input` (`session_id`,`admitted_seq`);
CREATE UNIQUE INDEX `session_input_session_promoted_seq_idx` ON `session_input` (`session_id`,`promoted_seq`);
CREATE UNIQUE INDEX `session_message_session_seq_idx` ON `session_message` (`session_id`,`seq`);
CREATE INDEX `session_message_session_type_seq_idx` ON `session_message` (`session_id`,`type`,`seq`);
CREATE INDEX `session_message_session_time_created_id_idx` ON `session_message` (`session_id`,`time_created`,`id`);
CREATE INDEX `session_message_time_created_idx` ON `session_message` (`time_created`);
CREATE INDEX `session_project_idx` ON `session` (`project_id`);
CREATE INDEX `session_workspace_idx` ON `session` (`workspace_id`);
CREATE INDEX `session_parent_idx` ON `session` (`parent_id`);
CREATE INDEX `todo_session_idx` ON `todo` (`session_id`);
COMMIT;
