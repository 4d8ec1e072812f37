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
INSERT INTO "event" VALUES('evt_2d5b636930011D0PUEPzDseZVB','ses_d2a49c979ffeiQepX3bqmy6KAn',0,'session.created.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"ses_d2a49c979ffeiQepX3bqmy6KAn","slug":"lucky-knight","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:38.246Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881818246,"updated":1798881818246}}}');
INSERT INTO "event" VALUES('evt_2d5b6376f001um70OjA9atl0dd','ses_d2a49c979ffeiQepX3bqmy6KAn',1,'message.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"msg_2d5b63767001cYP5eSlZ0W2Hjb","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","role":"user","time":{"created":1798881818471},"agent":"build","model":{"providerID":"mock","modelID":"m1"}}}');
INSERT INTO "event" VALUES('evt_2d5b6377c001O7ImT8UB50cUyT','ses_d2a49c979ffeiQepX3bqmy6KAn',2,'message.part.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","part":{"id":"prt_2d5b63769001tSM0dL3GXTSeZC","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","messageID":"msg_2d5b63767001cYP5eSlZ0W2Hjb","type":"text","text":"​Workspace: /{ROOT}/home/.local/share/dexly-companion/web/opencode/workspace\n"},"time":1798881818492}');
INSERT INTO "event" VALUES('evt_2d5b6377e001qCvbhi4KybZENF','ses_d2a49c979ffeiQepX3bqmy6KAn',3,'message.part.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","part":{"id":"prt_2d5b637690025qwfMzCczLbGGc","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","messageID":"msg_2d5b63767001cYP5eSlZ0W2Hjb","type":"text","text":"question 0\nSAY kept 0"},"time":1798881818494}');
INSERT INTO "event" VALUES('evt_2d5b63796001chcAuiwZP4420i','ses_d2a49c979ffeiQepX3bqmy6KAn',4,'session.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"ses_d2a49c979ffeiQepX3bqmy6KAn","slug":"lucky-knight","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:38.246Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881818246,"updated":1798881818517}}}');
INSERT INTO "event" VALUES('evt_2d5b63857001ghioE1qFtMpXxS','ses_d2a49c979ffeiQepX3bqmy6KAn',5,'message.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"msg_2d5b6384a001g3cs6Iunsu17Hg","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","role":"assistant","time":{"created":1798881818710},"parentID":"msg_2d5b63767001cYP5eSlZ0W2Hjb","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO "event" VALUES('evt_2d5b639c10016nIQ4OX1o1wdVM','ses_d2a49c979ffeiQepX3bqmy6KAn',6,'session.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"ses_d2a49c979ffeiQepX3bqmy6KAn","slug":"lucky-knight","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:38.246Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881818246,"updated":1798881819073}}}');
INSERT INTO "event" VALUES('evt_2d5b63bcd001QDiHKqW0uphtyA','ses_d2a49c979ffeiQepX3bqmy6KAn',7,'session.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"ses_d2a49c979ffeiQepX3bqmy6KAn","slug":"lucky-knight","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881818246,"updated":1798881819073}}}');
INSERT INTO "event" VALUES('evt_2d5b63c04001QYxPgaA4w61S1L','ses_d2a49c979ffeiQepX3bqmy6KAn',8,'message.part.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","part":{"id":"prt_2d5b63c04001ed7Y1tmHbnIwQp","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","messageID":"msg_2d5b6384a001g3cs6Iunsu17Hg","type":"step-start"},"time":1798881819652}');
INSERT INTO "event" VALUES('evt_2d5b63c2a001VGdKa16PNwMtt8','ses_d2a49c979ffeiQepX3bqmy6KAn',9,'message.part.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","part":{"id":"prt_2d5b63c1e001RCfCYBeK3SVSr4","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","messageID":"msg_2d5b6384a001g3cs6Iunsu17Hg","type":"text","text":"","time":{"start":1798881819690}},"time":1798881819690}');
INSERT INTO "event" VALUES('evt_2d5b63c450038D05odm119GGie','ses_d2a49c979ffeiQepX3bqmy6KAn',10,'message.part.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","part":{"id":"prt_2d5b63c1e001RCfCYBeK3SVSr4","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","messageID":"msg_2d5b6384a001g3cs6Iunsu17Hg","type":"text","text":"kept 0","time":{"start":1798881819690,"end":1798881819717}},"time":1798881819717}');
INSERT INTO "event" VALUES('evt_2d5b63c55001lwiZSkRoPvxpzD','ses_d2a49c979ffeiQepX3bqmy6KAn',11,'message.part.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","part":{"id":"prt_2d5b63c550016tM7kCBnVF4Yf1","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","messageID":"msg_2d5b6384a001g3cs6Iunsu17Hg","type":"step-finish","reason":"stop","cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798881819733}');
INSERT INTO "event" VALUES('evt_2d5b63c640010pfNWQlK6HlwqA','ses_d2a49c979ffeiQepX3bqmy6KAn',12,'message.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"msg_2d5b6384a001g3cs6Iunsu17Hg","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","role":"assistant","time":{"created":1798881818710},"parentID":"msg_2d5b63767001cYP5eSlZ0W2Hjb","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b63c88001yjsHb7DMPbdCZK','ses_d2a49c979ffeiQepX3bqmy6KAn',13,'message.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"msg_2d5b6384a001g3cs6Iunsu17Hg","sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","role":"assistant","time":{"created":1798881818710,"completed":1798881819783},"parentID":"msg_2d5b63767001cYP5eSlZ0W2Hjb","modelID":"m1","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b6402c001tZh8ltIYKoGGMl','ses_d2a49c979ffeiQepX3bqmy6KAn',14,'session.updated.1','{"sessionID":"ses_d2a49c979ffeiQepX3bqmy6KAn","info":{"id":"ses_d2a49c979ffeiQepX3bqmy6KAn","slug":"lucky-knight","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881818246,"updated":1798881820715}}}');
INSERT INTO "event" VALUES('evt_2d5b644c5001EQ4rFwhVXoLlKd','ses_d2a49bb3bffe2TU3szkcjISHeG',0,'session.created.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"ses_d2a49bb3bffe2TU3szkcjISHeG","slug":"gentle-comet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:41.892Z","agent":"build","model":{"id":"m1","providerID":"mock"},"version":"1.18.18","time":{"created":1798881821892,"updated":1798881821892}}}');
INSERT INTO "event" VALUES('evt_2d5b6458d001abkv7k5Oz18mmK','ses_d2a49bb3bffe2TU3szkcjISHeG',1,'session.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"ses_d2a49bb3bffe2TU3szkcjISHeG","slug":"gentle-comet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:41.892Z","agent":"build","model":{"id":"m2","providerID":"mock","variant":"default"},"version":"1.18.18","time":{"created":1798881821892,"updated":1798881822091}}}');
INSERT INTO "event" VALUES('evt_2d5b645a1001DKqL9JhvEZ46H6','ses_d2a49bb3bffe2TU3szkcjISHeG',2,'message.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"msg_2d5b6458b001MRV7JTh03bk1Mo","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","role":"user","time":{"created":1798881822091},"agent":"build","model":{"providerID":"mock","modelID":"m2"}}}');
INSERT INTO "event" VALUES('evt_2d5b645ab001qr4SjpTgusEPLp','ses_d2a49bb3bffe2TU3szkcjISHeG',3,'message.part.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","part":{"id":"prt_2d5b645a0001Osh5QSD9pjEAR3","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","messageID":"msg_2d5b6458b001MRV7JTh03bk1Mo","type":"text","text":"​Workspace: /{ROOT}/workspace\n"},"time":1798881822123}');
INSERT INTO "event" VALUES('evt_2d5b645ad001Pt2kPGLOmXrs2y','ses_d2a49bb3bffe2TU3szkcjISHeG',4,'message.part.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","part":{"id":"prt_2d5b645a1001IRmHbngVGsQThH","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","messageID":"msg_2d5b6458b001MRV7JTh03bk1Mo","type":"text","text":"question 1\nSAY kept 1"},"time":1798881822125}');
INSERT INTO "event" VALUES('evt_2d5b645c1001lSvboW9dQfuIES','ses_d2a49bb3bffe2TU3szkcjISHeG',5,'session.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"ses_d2a49bb3bffe2TU3szkcjISHeG","slug":"gentle-comet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:41.892Z","agent":"build","model":{"id":"m2","providerID":"mock","variant":"default"},"version":"1.18.18","time":{"created":1798881821892,"updated":1798881822144}}}');
INSERT INTO "event" VALUES('evt_2d5b646470018mgwIA8PLiqzfa','ses_d2a49bb3bffe2TU3szkcjISHeG',6,'message.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"msg_2d5b64632001zrv2Q5Ak22FbuZ","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","role":"assistant","time":{"created":1798881822258},"parentID":"msg_2d5b6458b001MRV7JTh03bk1Mo","modelID":"m2","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}}}');
INSERT INTO "event" VALUES('evt_2d5b646b8001Qqk4o4pGS0qO8c','ses_d2a49bb3bffe2TU3szkcjISHeG',7,'session.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"ses_d2a49bb3bffe2TU3szkcjISHeG","slug":"gentle-comet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}},"title":"New session - 2027-01-02T09:23:41.892Z","agent":"build","model":{"id":"m2","providerID":"mock","variant":"default"},"version":"1.18.18","time":{"created":1798881821892,"updated":1798881822391}}}');
INSERT INTO "event" VALUES('evt_2d5b64716001cJsCxh7YxrD3rs','ses_d2a49bb3bffe2TU3szkcjISHeG',8,'message.part.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","part":{"id":"prt_2d5b64716001E3OvP7iGKtC3UD","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","messageID":"msg_2d5b64632001zrv2Q5Ak22FbuZ","type":"step-start"},"time":1798881822486}');
INSERT INTO "event" VALUES('evt_2d5b64722001ZBFr34rvYa46qx','ses_d2a49bb3bffe2TU3szkcjISHeG',9,'message.part.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","part":{"id":"prt_2d5b647220019F9D0XjvGEtp6C","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","messageID":"msg_2d5b64632001zrv2Q5Ak22FbuZ","type":"text","text":"","time":{"start":1798881822498}},"time":1798881822498}');
INSERT INTO "event" VALUES('evt_2d5b6472e002SRQl81ujF52lw7','ses_d2a49bb3bffe2TU3szkcjISHeG',10,'message.part.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","part":{"id":"prt_2d5b647220019F9D0XjvGEtp6C","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","messageID":"msg_2d5b64632001zrv2Q5Ak22FbuZ","type":"text","text":"kept 1","time":{"start":1798881822498,"end":1798881822510}},"time":1798881822510}');
INSERT INTO "event" VALUES('evt_2d5b64741001mqwH4xNIZRIPP8','ses_d2a49bb3bffe2TU3szkcjISHeG',11,'message.part.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","part":{"id":"prt_2d5b64741001d8gTbMYnJDre3H","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","messageID":"msg_2d5b64632001zrv2Q5Ak22FbuZ","type":"step-finish","reason":"stop","cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}}},"time":1798881822529}');
INSERT INTO "event" VALUES('evt_2d5b64759001OXExUnCqwY9iev','ses_d2a49bb3bffe2TU3szkcjISHeG',12,'message.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"msg_2d5b64632001zrv2Q5Ak22FbuZ","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","role":"assistant","time":{"created":1798881822258},"parentID":"msg_2d5b6458b001MRV7JTh03bk1Mo","modelID":"m2","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b6476c001YZ5j8lgTW3bsL2','ses_d2a49bb3bffe2TU3szkcjISHeG',13,'message.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"msg_2d5b64632001zrv2Q5Ak22FbuZ","sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","role":"assistant","time":{"created":1798881822258,"completed":1798881822572},"parentID":"msg_2d5b6458b001MRV7JTh03bk1Mo","modelID":"m2","providerID":"mock","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"finish":"stop"}}');
INSERT INTO "event" VALUES('evt_2d5b6479a001GPM0KL3OHy2T8c','ses_d2a49bb3bffe2TU3szkcjISHeG',14,'session.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"ses_d2a49bb3bffe2TU3szkcjISHeG","slug":"gentle-comet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m2","providerID":"mock","variant":"default"},"version":"1.18.18","time":{"created":1798881821892,"updated":1798881822391}}}');
INSERT INTO "event" VALUES('evt_2d5b647b6001HouowTJq4Dh4gm','ses_d2a49bb3bffe2TU3szkcjISHeG',15,'session.updated.1','{"sessionID":"ses_d2a49bb3bffe2TU3szkcjISHeG","info":{"id":"ses_d2a49bb3bffe2TU3szkcjISHeG","slug":"gentle-comet","projectID":"global","directory":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","path":"{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","summary":{"additions":0,"deletions":0,"files":0},"cost":0,"tokens":{"input":10,"output":5,"reasoning":0,"cache":{"read":0,"write":0}},"title":"Scripted title","agent":"build","model":{"id":"m2","providerID":"mock","variant":"default"},"version":"1.18.18","time":{"created":1798881821892,"updated":1798881822645}}}');
CREATE TABLE `event_sequence` (
          `aggregate_id` text PRIMARY KEY,
          `seq` integer NOT NULL,
          `owner_id` text
        );
INSERT INTO "event_sequence" VALUES('ses_d2a49c979ffeiQepX3bqmy6KAn',14,NULL);
INSERT INTO "event_sequence" VALUES('ses_d2a49bb3bffe2TU3szkcjISHeG',15,NULL);
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2d5b63767001cYP5eSlZ0W2Hjb','ses_d2a49c979ffeiQepX3bqmy6KAn',1798881818471,1798881818481,'{"role":"user","time":{"created":1798881818471},"agent":"build","model":{"providerID":"mock","modelID":"m1"}}');
INSERT INTO "message" VALUES('msg_2d5b6384a001g3cs6Iunsu17Hg','ses_d2a49c979ffeiQepX3bqmy6KAn',1798881818710,1798881819787,'{"parentID":"msg_2d5b63767001cYP5eSlZ0W2Hjb","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"m1","providerID":"mock","time":{"created":1798881818710,"completed":1798881819783},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2d5b6458b001MRV7JTh03bk1Mo','ses_d2a49bb3bffe2TU3szkcjISHeG',1798881822091,1798881822114,'{"role":"user","time":{"created":1798881822091},"agent":"build","model":{"providerID":"mock","modelID":"m2"}}');
INSERT INTO "message" VALUES('msg_2d5b64632001zrv2Q5Ak22FbuZ','ses_d2a49bb3bffe2TU3szkcjISHeG',1798881822258,1798881822573,'{"parentID":"msg_2d5b6458b001MRV7JTh03bk1Mo","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode","root":"/"},"cost":0,"tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"m2","providerID":"mock","time":{"created":1798881822258,"completed":1798881822572},"finish":"stop"}');
CREATE TABLE "migration" (id TEXT PRIMARY KEY, time_completed INTEGER NOT NULL);
INSERT INTO "migration" VALUES('20260127222353_familiar_lady_ursula',1798881810684);
INSERT INTO "migration" VALUES('20260211171708_add_project_commands',1798881810685);
INSERT INTO "migration" VALUES('20260213144116_wakeful_the_professor',1798881810685);
INSERT INTO "migration" VALUES('20260225215848_workspace',1798881810685);
INSERT INTO "migration" VALUES('20260227213759_add_session_workspace_id',1798881810685);
INSERT INTO "migration" VALUES('20260228203230_blue_harpoon',1798881810685);
INSERT INTO "migration" VALUES('20260303231226_add_workspace_fields',1798881810685);
INSERT INTO "migration" VALUES('20260309230000_move_org_to_state',1798881810685);
INSERT INTO "migration" VALUES('20260312043431_session_message_cursor',1798881810685);
INSERT INTO "migration" VALUES('20260323234822_events',1798881810685);
INSERT INTO "migration" VALUES('20260410174513_workspace-name',1798881810707);
INSERT INTO "migration" VALUES('20260413175956_chief_energizer',1798881810708);
INSERT INTO "migration" VALUES('20260423070820_add_icon_url_override',1798881810708);
INSERT INTO "migration" VALUES('20260427172553_slow_nightmare',1798881810708);
INSERT INTO "migration" VALUES('20260428004200_add_session_path',1798881810708);
INSERT INTO "migration" VALUES('20260501142318_next_venus',1798881810708);
INSERT INTO "migration" VALUES('20260504145000_add_sync_owner',1798881810708);
INSERT INTO "migration" VALUES('20260507164347_add_workspace_time',1798881810708);
INSERT INTO "migration" VALUES('20260510033149_session_usage',1798881810708);
INSERT INTO "migration" VALUES('20260511000411_data_migration_state',1798881810709);
INSERT INTO "migration" VALUES('20260511173437_session-metadata',1798881810709);
INSERT INTO "migration" VALUES('20260601010001_normalize_storage_paths',1798881810709);
INSERT INTO "migration" VALUES('20260601202201_amazing_prowler',1798881810709);
INSERT INTO "migration" VALUES('20260602002951_lowly_union_jack',1798881810709);
INSERT INTO "migration" VALUES('20260602182828_add_project_directories',1798881810709);
INSERT INTO "migration" VALUES('20260603001617_session_message_projection_indexes',1798881810709);
INSERT INTO "migration" VALUES('20260603040000_session_message_projection_order',1798881810709);
INSERT INTO "migration" VALUES('20260603141458_session_input_inbox',1798881810709);
INSERT INTO "migration" VALUES('20260603160727_jittery_ezekiel_stane',1798881810710);
INSERT INTO "migration" VALUES('20260604172448_event_sourced_session_input',1798881810710);
INSERT INTO "migration" VALUES('20260605003541_add_session_context_snapshot',1798881810710);
INSERT INTO "migration" VALUES('20260605042240_add_context_epoch_agent',1798881810710);
INSERT INTO "migration" VALUES('20260611035744_credential',1798881810710);
INSERT INTO "migration" VALUES('20260611192811_lush_chimera',1798881810710);
INSERT INTO "migration" VALUES('20260612174303_project_dir_strategy',1798881810710);
INSERT INTO "migration" VALUES('20260622142730_simplify_session_context_epoch',1798881810710);
INSERT INTO "migration" VALUES('20260622170816_reset_v2_session_state',1798881810710);
INSERT INTO "migration" VALUES('20260622202450_simplify_session_input',1798881810722);
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2d5b63769001tSM0dL3GXTSeZC','msg_2d5b63767001cYP5eSlZ0W2Hjb','ses_d2a49c979ffeiQepX3bqmy6KAn',1798881818492,1798881818493,'{"type":"text","text":"​Workspace: /{ROOT}/home/.local/share/dexly-companion/web/opencode/workspace\n"}');
INSERT INTO "part" VALUES('prt_2d5b637690025qwfMzCczLbGGc','msg_2d5b63767001cYP5eSlZ0W2Hjb','ses_d2a49c979ffeiQepX3bqmy6KAn',1798881818494,1798881818516,'{"type":"text","text":"question 0\nSAY kept 0"}');
INSERT INTO "part" VALUES('prt_2d5b63c04001ed7Y1tmHbnIwQp','msg_2d5b6384a001g3cs6Iunsu17Hg','ses_d2a49c979ffeiQepX3bqmy6KAn',1798881819652,1798881819677,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2d5b63c1e001RCfCYBeK3SVSr4','msg_2d5b6384a001g3cs6Iunsu17Hg','ses_d2a49c979ffeiQepX3bqmy6KAn',1798881819690,1798881819718,'{"type":"text","text":"kept 0","time":{"start":1798881819690,"end":1798881819717}}');
INSERT INTO "part" VALUES('prt_2d5b63c550016tM7kCBnVF4Yf1','msg_2d5b6384a001g3cs6Iunsu17Hg','ses_d2a49c979ffeiQepX3bqmy6KAn',1798881819733,1798881819734,'{"reason":"stop","type":"step-finish","tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO "part" VALUES('prt_2d5b645a0001Osh5QSD9pjEAR3','msg_2d5b6458b001MRV7JTh03bk1Mo','ses_d2a49bb3bffe2TU3szkcjISHeG',1798881822123,1798881822125,'{"type":"text","text":"​Workspace: /{ROOT}/workspace\n"}');
INSERT INTO "part" VALUES('prt_2d5b645a1001IRmHbngVGsQThH','msg_2d5b6458b001MRV7JTh03bk1Mo','ses_d2a49bb3bffe2TU3szkcjISHeG',1798881822125,1798881822126,'{"type":"text","text":"question 1\nSAY kept 1"}');
INSERT INTO "part" VALUES('prt_2d5b64716001E3OvP7iGKtC3UD','msg_2d5b64632001zrv2Q5Ak22FbuZ','ses_d2a49bb3bffe2TU3szkcjISHeG',1798881822486,1798881822497,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2d5b647220019F9D0XjvGEtp6C','msg_2d5b64632001zrv2Q5Ak22FbuZ','ses_d2a49bb3bffe2TU3szkcjISHeG',1798881822498,1798881822527,'{"type":"text","text":"kept 1","time":{"start":1798881822498,"end":1798881822510}}');
INSERT INTO "part" VALUES('prt_2d5b64741001d8gTbMYnJDre3H','msg_2d5b64632001zrv2Q5Ak22FbuZ','ses_d2a49bb3bffe2TU3szkcjISHeG',1798881822529,1798881822551,'{"reason":"stop","type":"step-finish","tokens":{"total":15,"input":10,"output":5,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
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
INSERT INTO "project" VALUES('global','/',NULL,NULL,NULL,NULL,NULL,1798881811867,1798881814772,NULL,'[]',NULL);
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
INSERT INTO "session" VALUES('ses_d2a49c979ffeiQepX3bqmy6KAn','global',NULL,NULL,'lucky-knight','/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','Scripted title','1.18.18',NULL,0,0,0,NULL,NULL,0.0,10,5,0,0,0,NULL,NULL,'build','{"id":"m1","providerID":"mock"}',1798881818246,1798881820715,NULL,NULL);
INSERT INTO "session" VALUES('ses_d2a49bb3bffe2TU3szkcjISHeG','global',NULL,NULL,'gentle-comet','/{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','{ROOT}/home/.local/share/dexly-companion/web/opencode/config/opencode','Scripted title','1.18.18',NULL,0,0,0,NULL,NULL,0.0,10,5,0,0,0,NULL,NULL,'build','{"id":"m2","providerID":"mock","variant":"default"}',1798881821892,1798881822645,NULL,NULL);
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
