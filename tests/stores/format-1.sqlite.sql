-- A SQLite store of format 1, written by commit 01936eb with the loan spec, for the caller local:user, against the
-- sandbox at http://127.0.0.1:18471/api/v1. format-1.sqlite.jsonl is that commit's `audit --json` of it.
--
-- Audit rows:
--    1, 2   update_settings and its undo, both verified
--    3      submit_approval, refused by a rule
--    4      update_product on product 1, failed
--    5      set_product_status on product 3, unknown. It never landed, and nothing follows it on that product
--    6-8    update_product on product 2, unknown; a yes to the same call; that call, verified
--    9, 10  a yes, and create_product, unknown
--    11-13  the no, the yes and the grant below
-- Requests for writes, besides the spent ones:
--    declined  submit_risk_action on user 10005
--    approved  submit_approval on APL-20231026002, through `approve`, on the sandbox's untouched data
--    waiting   submit_risk_action on user 10002
-- A grant of the toolset `products`, to a process that was killed.
--
-- The requests and the grant have expired since. To use one, move its `expires` (milliseconds since 1970) forward.

CREATE TABLE migrations (version BIGINT PRIMARY KEY);
INSERT INTO migrations VALUES(1);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time BIGINT NOT NULL,
    event TEXT NOT NULL,
    tool TEXT NOT NULL,
    status TEXT NOT NULL,
    arguments TEXT NOT NULL,
    caller TEXT NOT NULL,
    client TEXT NOT NULL,
    process TEXT NOT NULL,
    backend TEXT NOT NULL,
    digest TEXT NOT NULL,
    target TEXT NOT NULL,
    approval TEXT NOT NULL,
    detail TEXT NOT NULL
);
INSERT INTO audit VALUES(1,1798899353706,'write','update_settings','verified','{"riskThreshold":0.4}','local:user','toolspec-server call','13634-91cee0362ba3','http://127.0.0.1:18471/api/v1','c713280d47aafea03bdcc55bd05eb6b716da8a5131f1062f633859623308be22','60fdfeeb93298174eca23c899d8235248c9ba449bf50db4c9c96c0df7fd32d27','','{"status":"verified","changes":[{"field":"riskThreshold","before":0.6,"after":0.4}],"undo":{"tool":"update_settings","arguments":{"riskThreshold":0.6}}}');
INSERT INTO audit VALUES(2,1798899353735,'write','update_settings','verified','{"riskThreshold":0.6}','local:user','toolspec-server call','13641-d615d3f2072d','http://127.0.0.1:18471/api/v1','f334743768e554a6a57a31d69e7d145ac920d5d1bb03454bb4455feecba45c4c','60fdfeeb93298174eca23c899d8235248c9ba449bf50db4c9c96c0df7fd32d27','','{"status":"verified","changes":[{"field":"riskThreshold","before":0.4,"after":0.6}],"undo":{"tool":"update_settings","arguments":{"riskThreshold":0.4}}}');
INSERT INTO audit VALUES(3,1798899353754,'refusal','submit_approval','invalid','{"id":"APL-20231026002","action":"已放款"}','local:user','toolspec-server call','13648-056ee2acbb4d','http://127.0.0.1:18471/api/v1','1188b05ccf60ab4de0097f0ee0df8ba63f5e12de561747a91e1e651ff4e41d5b','','','{"status":"invalid","violations":[{"rule":"disbursal_needs_terms","error":"放款须给出金额和期限。","fix":"补上 approvedAmount 与 loanTerm 后重新提交。","field":"approvedAmount"}]}');
INSERT INTO audit VALUES(4,1798899353776,'write','update_product','failed','{"id":1,"annualRate":4.15}','local:user','toolspec-server call','13651-3294672ffdf4','http://127.0.0.1:18471/api/v1','634d4f62ef54c2efccb06f77b8f50248180c535bf10c1669d253ec8df4020bc4','4ef4c0a5a051c19615e4a8b69020c4739164085111270ddd8a64669fa793dfe9','','{"status":"failed","error":"不允许","fix":"Correct what the backend names, or tell the user. Do not simply repeat the call.","httpStatus":200,"code":400}');
INSERT INTO audit VALUES(5,1798899353802,'write','set_product_status','unknown','{"id":3,"status":"上线"}','local:user','toolspec-server call','13658-1ff7896b8cc7','http://127.0.0.1:18471/api/v1','552f31f2a04fe10a4bb38d92a5fe0e04d3eb7167f6acc4e140709d546e1748ad','e0aecfd5b6e2ab11a06e5bcf29b9d50ecfdd6f2a6f16a229e3f4419076bcddc4','','{"status":"unknown","error":"The connection to http://127.0.0.1:18471 broke: connection closed before message completed.","fix":"Do not repeat the call: it may have taken effect. Check first, and tell the user. get_product shows the target."}');
INSERT INTO audit VALUES(6,1798899353830,'write','update_product','unknown','{"id":2,"annualRate":5.25}','local:user','toolspec-server call','13665-32971078dddf','http://127.0.0.1:18471/api/v1','c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4','b0dff4c68c21d0c049025c04da451356c89f72c51811de7e6ba4e6525b802be8','','{"status":"unknown","error":"The connection to http://127.0.0.1:18471 broke: connection closed before message completed.","fix":"Do not repeat the call: it may have taken effect. Check first, and tell the user. get_product shows the target."}');
INSERT INTO audit VALUES(7,1798899354065,'approval','update_product','approved','{"id":2,"annualRate":5.25}','local:user','toolspec-server call','13672-15d8db87ed55','http://127.0.0.1:18471/api/v1','c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4','','{"by":"local:user","via":"terminal"}','');
INSERT INTO audit VALUES(8,1798899354074,'write','update_product','verified','{"id":2,"annualRate":5.25}','local:user','toolspec-server call','13672-15d8db87ed55','http://127.0.0.1:18471/api/v1','c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4','b0dff4c68c21d0c049025c04da451356c89f72c51811de7e6ba4e6525b802be8','{"by":"local:user","via":"terminal"}','{"status":"verified","changes":[{"field":"annualRate","before":3.85,"after":5.25},{"field":"updatedAt","before":"2023-10-01 09:00:00","after":"2027-01-02 22:15:54"}],"undo":{"tool":"update_product","arguments":{"id":2,"annualRate":3.85}}}');
INSERT INTO audit VALUES(9,1798899354310,'approval','create_product','approved','{"name":"车贷","annualRate":3.99,"minAmount":50000,"maxAmount":500000,"minTerm":12,"maxTerm":60,"repaymentMethod":"等额本息"}','local:user','toolspec-server call','13681-381d1647122a','http://127.0.0.1:18471/api/v1','923d8fe1d3c820f6870c8c3196995e044e6302fca3130f8582411bbbd755c422','','{"by":"local:user","via":"terminal"}','');
INSERT INTO audit VALUES(10,1798899354318,'write','create_product','unknown','{"name":"车贷","annualRate":3.99,"minAmount":50000,"maxAmount":500000,"minTerm":12,"maxTerm":60,"repaymentMethod":"等额本息"}','local:user','toolspec-server call','13681-381d1647122a','http://127.0.0.1:18471/api/v1','923d8fe1d3c820f6870c8c3196995e044e6302fca3130f8582411bbbd755c422','8da1c201a40356c04f6402c98a5d9423517d0b2a1a7f2cb09fa2da94d409454a','{"by":"local:user","via":"terminal"}','{"status":"unknown","error":"The connection to http://127.0.0.1:18471 broke: connection closed before message completed.","fix":"Do not repeat the call: it may have taken effect. Check first, and tell the user. get_product shows the target."}');
INSERT INTO audit VALUES(11,1798899354561,'approval','submit_risk_action','declined','{"id":10005,"action":"冻结账户"}','local:user','toolspec-server call','13699-3acdc51252cb','http://127.0.0.1:18471/api/v1','c9efc2fb1a6581023c73c6bf6352b7f7c91ab39a1f224d729e77d5edc2a9ef51','','{"by":"local:user","via":"approve"}','{"reason":"对象不对"}');
INSERT INTO audit VALUES(12,1798899354810,'approval','submit_approval','approved','{"id":"APL-20231026002","action":"已放款","approvedAmount":200000,"loanTerm":24}','local:user','toolspec-server call','13708-a102f4fd7a55','http://127.0.0.1:18471/api/v1','292353eabbf7c3f380b386c1067a9d929defbd0cb45f38d5432579d0d79bdc4b','','{"by":"local:user","via":"approve"}','');
INSERT INTO audit VALUES(13,1798899354842,'grant','products','granted','{"reason":"查看产品","callPreview":"list_products {}"}','local:user','test-client 1','13726-c7e222286cf3','http://127.0.0.1:18471/api/v1','f5369bafc4abd08a2f75b43b2d152b1f979d55ea424cfc5728c2dda5b712f2cd','','{"by":"local:user","via":"elicitation"}','{"access":"all","reason":""}');
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    caller TEXT NOT NULL,
    holder TEXT NOT NULL,
    client TEXT NOT NULL,
    process TEXT NOT NULL,
    backend TEXT NOT NULL,
    digest TEXT NOT NULL,
    state TEXT NOT NULL,
    secret_hash TEXT NOT NULL,
    question TEXT NOT NULL,
    status TEXT NOT NULL,
    answered_by TEXT NOT NULL,
    via TEXT NOT NULL,
    reason TEXT NOT NULL,
    audit_id BIGINT NOT NULL,
    life BIGINT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
INSERT INTO requests VALUES('664607b842967058f73cd1d3445a9523','write','update_product','{"id":2,"annualRate":5.25}','local:user','13672-15d8db87ed55','toolspec-server call','13672-15d8db87ed55','http://127.0.0.1:18471/api/v1','c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4','25c6fd1406be157e40ef0180db97753d4829d094f0b920628f867a36354b152b/6/6','','{"language":"zh","heading":"修改产品「小微经营贷」","warnings":["相同的调用曾在 2027-01-02T14:15:53.830Z 发出，是否生效至今不明。"],"changes":[{"name":"annualRate","was":"3.85","value":"5.25"}],"arguments":[{"name":"id","was":null,"value":"2"},{"name":"annualRate","was":null,"value":"5.25"}],"target":[{"name":"id","was":null,"value":"2"},{"name":"name","was":null,"value":"\"小微经营贷\""},{"name":"annualRate","was":null,"value":"3.85"},{"name":"minAmount","was":null,"value":"50000"},{"name":"maxAmount","was":null,"value":"1000000"},{"name":"minTerm","was":null,"value":"6"},{"name":"maxTerm","was":null,"value":"60"},{"name":"repaymentMethod","was":null,"value":"\"先息后本\""},{"name":"description","was":null,"value":"\"面向小微企业主的周转资金\""},{"name":"status","was":null,"value":"\"上线\""}],"request":[],"notes":["此操作可以撤销。"],"offers_reads_only":false,"footer":"update_product · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}','spent','local:user','terminal','',8,600000,1798899353862,1798899954064);
INSERT INTO requests VALUES('72f6b8394b3eeebfa6e77c602d61aa35','write','create_product','{"name":"车贷","annualRate":3.99,"minAmount":50000,"maxAmount":500000,"minTerm":12,"maxTerm":60,"repaymentMethod":"等额本息"}','local:user','13681-381d1647122a','toolspec-server call','13681-381d1647122a','http://127.0.0.1:18471/api/v1','923d8fe1d3c820f6870c8c3196995e044e6302fca3130f8582411bbbd755c422','15945e237c5d4045c4bc174a0cb47167cfe68bed369352b6dfad915e95b4069b/0/0','','{"language":"zh","heading":"新增产品「车贷」，年利率 3.99%","warnings":[],"changes":[],"arguments":[{"name":"name","was":null,"value":"\"车贷\""},{"name":"annualRate","was":null,"value":"3.99"},{"name":"minAmount","was":null,"value":"50000"},{"name":"maxAmount","was":null,"value":"500000"},{"name":"minTerm","was":null,"value":"12"},{"name":"maxTerm","was":null,"value":"60"},{"name":"repaymentMethod","was":null,"value":"\"等额本息\""}],"target":[],"request":[],"notes":["此操作无法撤销。"],"offers_reads_only":false,"footer":"create_product · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}','spent','local:user','terminal','',10,600000,1798899354107,1798899954309);
INSERT INTO requests VALUES('6e780515557a87fd0a7dcfa0ab40111b','write','submit_risk_action','{"id":10005,"action":"冻结账户"}','local:user','13699-3acdc51252cb','toolspec-server call','13699-3acdc51252cb','http://127.0.0.1:18471/api/v1','c9efc2fb1a6581023c73c6bf6352b7f7c91ab39a1f224d729e77d5edc2a9ef51','de3d231ca84a314768416569ea6eb86dc6796636d1bc194df834f4d3d9ef5d9c/0/0','','{"language":"zh","heading":"对用户孙七（10005）冻结账户","warnings":[],"changes":[{"name":"frozen","was":"false","value":"true"}],"arguments":[{"name":"id","was":null,"value":"10005"},{"name":"action","was":null,"value":"\"冻结账户\""}],"target":[{"name":"id","was":null,"value":"10005"},{"name":"name","was":null,"value":"\"孙七\""},{"name":"phone","was":null,"value":"\"13800010005\""},{"name":"creditScore","was":null,"value":"705"},{"name":"watched","was":null,"value":"false"},{"name":"frozen","was":null,"value":"false"},{"name":"loanHistory","was":null,"value":"[]"},{"name":"riskLog","was":null,"value":"[]"}],"request":[],"notes":["此操作可用相反的操作抵消，但会留下记录。"],"offers_reads_only":false,"footer":"submit_risk_action · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}','declined','local:user','approve','对象不对',0,600000,1798899354343,1798899954560);
INSERT INTO requests VALUES('7251b96fe914904b6adabc3b5ac64d20','write','submit_approval','{"id":"APL-20231026002","action":"已放款","approvedAmount":200000,"loanTerm":24}','local:user','13708-a102f4fd7a55','toolspec-server call','13708-a102f4fd7a55','http://127.0.0.1:18471/api/v1','292353eabbf7c3f380b386c1067a9d929defbd0cb45f38d5432579d0d79bdc4b','e1dbacfe365ffa0b21aeb68637bc6392af4aa36885b12f5e529308c8e4737cc0/0/0','','{"language":"zh","heading":"把李四的申请 APL-20231026002 改为已放款","warnings":[],"changes":[{"name":"status","was":"\"待审核\"","value":"\"已放款\""},{"name":"approvedAmount","was":"（无）","value":"200000"}],"arguments":[{"name":"id","was":null,"value":"\"APL-20231026002\""},{"name":"action","was":null,"value":"\"已放款\""},{"name":"approvedAmount","was":null,"value":"200000"},{"name":"loanTerm","was":null,"value":"24"}],"target":[{"name":"id","was":null,"value":"\"APL-20231026002\""},{"name":"userId","was":null,"value":"10002"},{"name":"applicantName","was":null,"value":"\"李四\""},{"name":"productId","was":null,"value":"2"},{"name":"productName","was":null,"value":"\"小微经营贷\""},{"name":"amount","was":null,"value":"300000"},{"name":"loanTerm","was":null,"value":"24"},{"name":"status","was":null,"value":"\"待审核\""},{"name":"submittedAt","was":null,"value":"\"2023-10-26 09:02:00\""}],"request":[],"notes":["此操作无法撤销。"],"offers_reads_only":false,"footer":"submit_approval · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}','approved','local:user','approve','',0,600000,1798899354590,1798899954809);
INSERT INTO requests VALUES('7259fbbd58bc339fa8fead42b42f89da','grant','products','{"reason":"查看产品","callPreview":"list_products {}"}','local:user','13726-c7e222286cf3','test-client 1','13726-c7e222286cf3','http://127.0.0.1:18471/api/v1','f5369bafc4abd08a2f75b43b2d152b1f979d55ea424cfc5728c2dda5b712f2cd','','','{"language":"zh","heading":"允许助手使用 products：贷款产品：查询、新增、修改、上线下线","warnings":[],"changes":[],"arguments":[],"target":[],"request":[{"name":"理由","was":null,"value":"\"查看产品\""},{"name":"首个调用","was":null,"value":"\"list_products {}\""}],"notes":["其中有 2 个读工具、3 个写工具。","授权在本次对话结束或 8 小时后失效。需要确认的写操作仍会逐次询问。"],"offers_reads_only":true,"footer":"request_toolset · http://127.0.0.1:18471/api/v1 · local:user · test-client 1"}','approved','local:user','elicitation','',0,600000,1798899354836,1798899954840);
INSERT INTO requests VALUES('15a31419e7b3a0b0c54dbcb270c62134','write','submit_risk_action','{"id":10002,"action":"标记重点观察"}','local:user','13729-e0ba967c1b4d','toolspec-server call','13729-e0ba967c1b4d','http://127.0.0.1:18471/api/v1','680b45c437afb8c305402bf43dd56315ad751ba2a293ff8b18b1d68d926b7566','4fcf6a92e00ab6758927a33793ec31d6fada3f0d2efbdc9f2ebffc87b37dec75/0/0','','{"language":"zh","heading":"对用户李四（10002）标记重点观察","warnings":[],"changes":[{"name":"watched","was":"false","value":"true"}],"arguments":[{"name":"id","was":null,"value":"10002"},{"name":"action","was":null,"value":"\"标记重点观察\""}],"target":[{"name":"id","was":null,"value":"10002"},{"name":"name","was":null,"value":"\"李四\""},{"name":"phone","was":null,"value":"\"13800010002\""},{"name":"creditScore","was":null,"value":"594"},{"name":"watched","was":null,"value":"false"},{"name":"frozen","was":null,"value":"false"},{"name":"loanHistory","was":null,"value":"[]"},{"name":"riskLog","was":null,"value":"[]"}],"request":[],"notes":["此操作可用相反的操作抵消，但会留下记录。"],"offers_reads_only":false,"footer":"submit_risk_action · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}','waiting','','','',0,600000,1798899354868,1798899954868);
CREATE TABLE grants (
    holder TEXT NOT NULL,
    toolset TEXT NOT NULL,
    caller TEXT NOT NULL,
    client TEXT NOT NULL,
    process TEXT NOT NULL,
    backend TEXT NOT NULL,
    access TEXT NOT NULL,
    refusals BIGINT NOT NULL,
    blocked_until BIGINT NOT NULL,
    decided_by TEXT NOT NULL,
    reason TEXT NOT NULL,
    expires BIGINT NOT NULL,
    PRIMARY KEY (holder, toolset)
);
INSERT INTO grants VALUES('13726-c7e222286cf3','products','local:user','test-client 1','13726-c7e222286cf3','http://127.0.0.1:18471/api/v1','all',0,0,'local:user','',1798928154841);
CREATE TABLE leases (
    target TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    expires BIGINT NOT NULL
);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('audit',13);
CREATE INDEX audit_writes ON audit (digest, id) WHERE event = 'write';
CREATE INDEX audit_targets ON audit (target, id) WHERE event = 'write';
CREATE INDEX audit_event ON audit (event, id);
CREATE INDEX audit_tool ON audit (tool, id);
CREATE INDEX audit_status ON audit (status, id);
CREATE INDEX audit_caller ON audit (caller, id);
CREATE INDEX requests_digest ON requests (digest, expires);
CREATE INDEX requests_status ON requests (status, expires);
CREATE INDEX requests_secret ON requests (expires) WHERE secret_hash <> '';
