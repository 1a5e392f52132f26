-- A PostgreSQL store of format 1, written by commit 01936eb with the loan spec, for the caller local:user, against the
-- sandbox at http://127.0.0.1:18471/api/v1. format-1.postgres.jsonl is that commit's `audit --json` of it.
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

CREATE TABLE audit (
    id bigint NOT NULL,
    "time" bigint NOT NULL,
    event text NOT NULL,
    tool text NOT NULL,
    status text NOT NULL,
    arguments text NOT NULL,
    caller text NOT NULL,
    client text NOT NULL,
    process text NOT NULL,
    backend text NOT NULL,
    digest text NOT NULL,
    target text NOT NULL,
    approval text NOT NULL,
    detail text NOT NULL
);
ALTER TABLE audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE grants (
    holder text NOT NULL,
    toolset text NOT NULL,
    caller text NOT NULL,
    client text NOT NULL,
    process text NOT NULL,
    backend text NOT NULL,
    access text NOT NULL,
    refusals bigint NOT NULL,
    blocked_until bigint NOT NULL,
    decided_by text NOT NULL,
    reason text NOT NULL,
    expires bigint NOT NULL
);
CREATE TABLE leases (
    target text NOT NULL,
    holder text NOT NULL,
    expires bigint NOT NULL
);
CREATE TABLE migrations (
    version bigint NOT NULL
);
CREATE TABLE requests (
    id text NOT NULL,
    kind text NOT NULL,
    tool text NOT NULL,
    arguments text NOT NULL,
    caller text NOT NULL,
    holder text NOT NULL,
    client text NOT NULL,
    process text NOT NULL,
    backend text NOT NULL,
    digest text NOT NULL,
    state text NOT NULL,
    secret_hash text NOT NULL,
    question text NOT NULL,
    status text NOT NULL,
    answered_by text NOT NULL,
    via text NOT NULL,
    reason text NOT NULL,
    audit_id bigint NOT NULL,
    life bigint NOT NULL,
    created bigint NOT NULL,
    expires bigint NOT NULL
);
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (1, 1798899355908, 'write', 'update_settings', 'verified', '{"riskThreshold":0.4}', 'local:user', 'toolspec-server call', '13814-fbfcc7c43e19', 'http://127.0.0.1:18471/api/v1', 'c713280d47aafea03bdcc55bd05eb6b716da8a5131f1062f633859623308be22', '60fdfeeb93298174eca23c899d8235248c9ba449bf50db4c9c96c0df7fd32d27', '', '{"status":"verified","changes":[{"field":"riskThreshold","before":0.6,"after":0.4}],"undo":{"tool":"update_settings","arguments":{"riskThreshold":0.6}}}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (2, 1798899355949, 'write', 'update_settings', 'verified', '{"riskThreshold":0.6}', 'local:user', 'toolspec-server call', '13821-5deb41b799e4', 'http://127.0.0.1:18471/api/v1', 'f334743768e554a6a57a31d69e7d145ac920d5d1bb03454bb4455feecba45c4c', '60fdfeeb93298174eca23c899d8235248c9ba449bf50db4c9c96c0df7fd32d27', '', '{"status":"verified","changes":[{"field":"riskThreshold","before":0.4,"after":0.6}],"undo":{"tool":"update_settings","arguments":{"riskThreshold":0.4}}}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (3, 1798899355982, 'refusal', 'submit_approval', 'invalid', '{"id":"APL-20231026002","action":"已放款"}', 'local:user', 'toolspec-server call', '13831-fd17dd4c593f', 'http://127.0.0.1:18471/api/v1', '1188b05ccf60ab4de0097f0ee0df8ba63f5e12de561747a91e1e651ff4e41d5b', '', '', '{"status":"invalid","violations":[{"rule":"disbursal_needs_terms","error":"放款须给出金额和期限。","fix":"补上 approvedAmount 与 loanTerm 后重新提交。","field":"approvedAmount"}]}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (4, 1798899356020, 'write', 'update_product', 'failed', '{"id":1,"annualRate":4.15}', 'local:user', 'toolspec-server call', '13836-47bb43853710', 'http://127.0.0.1:18471/api/v1', '634d4f62ef54c2efccb06f77b8f50248180c535bf10c1669d253ec8df4020bc4', '4ef4c0a5a051c19615e4a8b69020c4739164085111270ddd8a64669fa793dfe9', '', '{"status":"failed","error":"不允许","fix":"Correct what the backend names, or tell the user. Do not simply repeat the call.","httpStatus":200,"code":400}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (5, 1798899356062, 'write', 'set_product_status', 'unknown', '{"id":3,"status":"上线"}', 'local:user', 'toolspec-server call', '13845-22340f043f48', 'http://127.0.0.1:18471/api/v1', '552f31f2a04fe10a4bb38d92a5fe0e04d3eb7167f6acc4e140709d546e1748ad', 'e0aecfd5b6e2ab11a06e5bcf29b9d50ecfdd6f2a6f16a229e3f4419076bcddc4', '', '{"status":"unknown","error":"The connection to http://127.0.0.1:18471 broke: connection closed before message completed.","fix":"Do not repeat the call: it may have taken effect. Check first, and tell the user. get_product shows the target."}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (6, 1798899356105, 'write', 'update_product', 'unknown', '{"id":2,"annualRate":5.25}', 'local:user', 'toolspec-server call', '13855-56fada58c6f6', 'http://127.0.0.1:18471/api/v1', 'c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4', 'b0dff4c68c21d0c049025c04da451356c89f72c51811de7e6ba4e6525b802be8', '', '{"status":"unknown","error":"The connection to http://127.0.0.1:18471 broke: connection closed before message completed.","fix":"Do not repeat the call: it may have taken effect. Check first, and tell the user. get_product shows the target."}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (7, 1798899356359, 'approval', 'update_product', 'approved', '{"id":2,"annualRate":5.25}', 'local:user', 'toolspec-server call', '13862-59081cc3882a', 'http://127.0.0.1:18471/api/v1', 'c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4', '', '{"by":"local:user","via":"terminal"}', '');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (8, 1798899356376, 'write', 'update_product', 'verified', '{"id":2,"annualRate":5.25}', 'local:user', 'toolspec-server call', '13862-59081cc3882a', 'http://127.0.0.1:18471/api/v1', 'c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4', 'b0dff4c68c21d0c049025c04da451356c89f72c51811de7e6ba4e6525b802be8', '{"by":"local:user","via":"terminal"}', '{"status":"verified","changes":[{"field":"annualRate","before":3.85,"after":5.25},{"field":"updatedAt","before":"2023-10-01 09:00:00","after":"2027-01-02 22:15:56"}],"undo":{"tool":"update_product","arguments":{"id":2,"annualRate":3.85}}}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (9, 1798899356641, 'approval', 'create_product', 'approved', '{"name":"车贷","annualRate":3.99,"minAmount":50000,"maxAmount":500000,"minTerm":12,"maxTerm":60,"repaymentMethod":"等额本息"}', 'local:user', 'toolspec-server call', '13872-1a6119db0885', 'http://127.0.0.1:18471/api/v1', '923d8fe1d3c820f6870c8c3196995e044e6302fca3130f8582411bbbd755c422', '', '{"by":"local:user","via":"terminal"}', '');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (10, 1798899356652, 'write', 'create_product', 'unknown', '{"name":"车贷","annualRate":3.99,"minAmount":50000,"maxAmount":500000,"minTerm":12,"maxTerm":60,"repaymentMethod":"等额本息"}', 'local:user', 'toolspec-server call', '13872-1a6119db0885', 'http://127.0.0.1:18471/api/v1', '923d8fe1d3c820f6870c8c3196995e044e6302fca3130f8582411bbbd755c422', '8da1c201a40356c04f6402c98a5d9423517d0b2a1a7f2cb09fa2da94d409454a', '{"by":"local:user","via":"terminal"}', '{"status":"unknown","error":"The connection to http://127.0.0.1:18471 broke: connection closed before message completed.","fix":"Do not repeat the call: it may have taken effect. Check first, and tell the user. get_product shows the target."}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (11, 1798899356940, 'approval', 'submit_risk_action', 'declined', '{"id":10005,"action":"冻结账户"}', 'local:user', 'toolspec-server call', '13892-32aea3be4a70', 'http://127.0.0.1:18471/api/v1', 'c9efc2fb1a6581023c73c6bf6352b7f7c91ab39a1f224d729e77d5edc2a9ef51', '', '{"by":"local:user","via":"approve"}', '{"reason":"对象不对"}');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (12, 1798899357225, 'approval', 'submit_approval', 'approved', '{"id":"APL-20231026002","action":"已放款","approvedAmount":200000,"loanTerm":24}', 'local:user', 'toolspec-server call', '13909-a333bde75bcd', 'http://127.0.0.1:18471/api/v1', '292353eabbf7c3f380b386c1067a9d929defbd0cb45f38d5432579d0d79bdc4b', '', '{"by":"local:user","via":"approve"}', '');
INSERT INTO audit OVERRIDING SYSTEM VALUE VALUES (13, 1798899357402, 'grant', 'products', 'granted', '{"reason":"查看产品","callPreview":"list_products {}"}', 'local:user', 'test-client 1', '13926-e2da25c0c21e', 'http://127.0.0.1:18471/api/v1', '3c7430c092f29c9904ef6a285d2866333b3773e2f013f5349853c79c909e86f2', '', '{"by":"local:user","via":"elicitation"}', '{"access":"all","reason":""}');
INSERT INTO grants VALUES ('13926-e2da25c0c21e', 'products', 'local:user', 'test-client 1', '13926-e2da25c0c21e', 'http://127.0.0.1:18471/api/v1', 'all', 0, 0, 'local:user', '', 1798928157401);
INSERT INTO migrations VALUES (1);
INSERT INTO requests VALUES ('ab45530574a66ad5599e68ad2404ec83', 'write', 'update_product', '{"id":2,"annualRate":5.25}', 'local:user', '13862-59081cc3882a', 'toolspec-server call', '13862-59081cc3882a', 'http://127.0.0.1:18471/api/v1', 'c6e7288f795a1d71f199ff427a9b1f806f1da992356df6bde0d837f3a3f5d1e4', '25c6fd1406be157e40ef0180db97753d4829d094f0b920628f867a36354b152b/6/6', '', '{"language":"zh","heading":"修改产品「小微经营贷」","warnings":["相同的调用曾在 2027-01-02T14:15:56.105Z 发出，是否生效至今不明。"],"changes":[{"name":"annualRate","was":"3.85","value":"5.25"}],"arguments":[{"name":"id","was":null,"value":"2"},{"name":"annualRate","was":null,"value":"5.25"}],"target":[{"name":"id","was":null,"value":"2"},{"name":"name","was":null,"value":"\"小微经营贷\""},{"name":"annualRate","was":null,"value":"3.85"},{"name":"minAmount","was":null,"value":"50000"},{"name":"maxAmount","was":null,"value":"1000000"},{"name":"minTerm","was":null,"value":"6"},{"name":"maxTerm","was":null,"value":"60"},{"name":"repaymentMethod","was":null,"value":"\"先息后本\""},{"name":"description","was":null,"value":"\"面向小微企业主的周转资金\""},{"name":"status","was":null,"value":"\"上线\""}],"request":[],"notes":["此操作可以撤销。"],"offers_reads_only":false,"footer":"update_product · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}', 'spent', 'local:user', 'terminal', '', 8, 600000, 1798899356152, 1798899956358);
INSERT INTO requests VALUES ('4257f7ab5a6fac0383800737433bba45', 'write', 'create_product', '{"name":"车贷","annualRate":3.99,"minAmount":50000,"maxAmount":500000,"minTerm":12,"maxTerm":60,"repaymentMethod":"等额本息"}', 'local:user', '13872-1a6119db0885', 'toolspec-server call', '13872-1a6119db0885', 'http://127.0.0.1:18471/api/v1', '923d8fe1d3c820f6870c8c3196995e044e6302fca3130f8582411bbbd755c422', '15945e237c5d4045c4bc174a0cb47167cfe68bed369352b6dfad915e95b4069b/0/0', '', '{"language":"zh","heading":"新增产品「车贷」，年利率 3.99%","warnings":[],"changes":[],"arguments":[{"name":"name","was":null,"value":"\"车贷\""},{"name":"annualRate","was":null,"value":"3.99"},{"name":"minAmount","was":null,"value":"50000"},{"name":"maxAmount","was":null,"value":"500000"},{"name":"minTerm","was":null,"value":"12"},{"name":"maxTerm","was":null,"value":"60"},{"name":"repaymentMethod","was":null,"value":"\"等额本息\""}],"target":[],"request":[],"notes":["此操作无法撤销。"],"offers_reads_only":false,"footer":"create_product · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}', 'spent', 'local:user', 'terminal', '', 10, 600000, 1798899356430, 1798899956639);
INSERT INTO requests VALUES ('1474c7092a9b92602ca3009e99b9a19e', 'write', 'submit_risk_action', '{"id":10005,"action":"冻结账户"}', 'local:user', '13892-32aea3be4a70', 'toolspec-server call', '13892-32aea3be4a70', 'http://127.0.0.1:18471/api/v1', 'c9efc2fb1a6581023c73c6bf6352b7f7c91ab39a1f224d729e77d5edc2a9ef51', 'de3d231ca84a314768416569ea6eb86dc6796636d1bc194df834f4d3d9ef5d9c/0/0', '', '{"language":"zh","heading":"对用户孙七（10005）冻结账户","warnings":[],"changes":[{"name":"frozen","was":"false","value":"true"}],"arguments":[{"name":"id","was":null,"value":"10005"},{"name":"action","was":null,"value":"\"冻结账户\""}],"target":[{"name":"id","was":null,"value":"10005"},{"name":"name","was":null,"value":"\"孙七\""},{"name":"phone","was":null,"value":"\"13800010005\""},{"name":"creditScore","was":null,"value":"705"},{"name":"watched","was":null,"value":"false"},{"name":"frozen","was":null,"value":"false"},{"name":"loanHistory","was":null,"value":"[]"},{"name":"riskLog","was":null,"value":"[]"}],"request":[],"notes":["此操作可用相反的操作抵消，但会留下记录。"],"offers_reads_only":false,"footer":"submit_risk_action · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}', 'declined', 'local:user', 'approve', '对象不对', 0, 600000, 1798899356696, 1798899956938);
INSERT INTO requests VALUES ('607ce83b12c670ff07831f19f0c6e3f2', 'write', 'submit_approval', '{"id":"APL-20231026002","action":"已放款","approvedAmount":200000,"loanTerm":24}', 'local:user', '13909-a333bde75bcd', 'toolspec-server call', '13909-a333bde75bcd', 'http://127.0.0.1:18471/api/v1', '292353eabbf7c3f380b386c1067a9d929defbd0cb45f38d5432579d0d79bdc4b', 'e1dbacfe365ffa0b21aeb68637bc6392af4aa36885b12f5e529308c8e4737cc0/0/0', '', '{"language":"zh","heading":"把李四的申请 APL-20231026002 改为已放款","warnings":[],"changes":[{"name":"status","was":"\"待审核\"","value":"\"已放款\""},{"name":"approvedAmount","was":"（无）","value":"200000"}],"arguments":[{"name":"id","was":null,"value":"\"APL-20231026002\""},{"name":"action","was":null,"value":"\"已放款\""},{"name":"approvedAmount","was":null,"value":"200000"},{"name":"loanTerm","was":null,"value":"24"}],"target":[{"name":"id","was":null,"value":"\"APL-20231026002\""},{"name":"userId","was":null,"value":"10002"},{"name":"applicantName","was":null,"value":"\"李四\""},{"name":"productId","was":null,"value":"2"},{"name":"productName","was":null,"value":"\"小微经营贷\""},{"name":"amount","was":null,"value":"300000"},{"name":"loanTerm","was":null,"value":"24"},{"name":"status","was":null,"value":"\"待审核\""},{"name":"submittedAt","was":null,"value":"\"2023-10-26 09:02:00\""}],"request":[],"notes":["此操作无法撤销。"],"offers_reads_only":false,"footer":"submit_approval · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}', 'approved', 'local:user', 'approve', '', 0, 600000, 1798899356986, 1798899957224);
INSERT INTO requests VALUES ('54904a074dfce96aa3c08d2e1f09c27a', 'grant', 'products', '{"reason":"查看产品","callPreview":"list_products {}"}', 'local:user', '13926-e2da25c0c21e', 'test-client 1', '13926-e2da25c0c21e', 'http://127.0.0.1:18471/api/v1', '3c7430c092f29c9904ef6a285d2866333b3773e2f013f5349853c79c909e86f2', '', '', '{"language":"zh","heading":"允许助手使用 products：贷款产品：查询、新增、修改、上线下线","warnings":[],"changes":[],"arguments":[],"target":[],"request":[{"name":"理由","was":null,"value":"\"查看产品\""},{"name":"首个调用","was":null,"value":"\"list_products {}\""}],"notes":["其中有 2 个读工具、3 个写工具。","授权在本次对话结束或 8 小时后失效。需要确认的写操作仍会逐次询问。"],"offers_reads_only":true,"footer":"request_toolset · http://127.0.0.1:18471/api/v1 · local:user · test-client 1"}', 'approved', 'local:user', 'elicitation', '', 0, 600000, 1798899357387, 1798899957398);
INSERT INTO requests VALUES ('679eb6291ab4cb273d0bacc46c60b498', 'write', 'submit_risk_action', '{"id":10002,"action":"标记重点观察"}', 'local:user', '13934-0921b52a57b4', 'toolspec-server call', '13934-0921b52a57b4', 'http://127.0.0.1:18471/api/v1', '680b45c437afb8c305402bf43dd56315ad751ba2a293ff8b18b1d68d926b7566', '4fcf6a92e00ab6758927a33793ec31d6fada3f0d2efbdc9f2ebffc87b37dec75/0/0', '', '{"language":"zh","heading":"对用户李四（10002）标记重点观察","warnings":[],"changes":[{"name":"watched","was":"false","value":"true"}],"arguments":[{"name":"id","was":null,"value":"10002"},{"name":"action","was":null,"value":"\"标记重点观察\""}],"target":[{"name":"id","was":null,"value":"10002"},{"name":"name","was":null,"value":"\"李四\""},{"name":"phone","was":null,"value":"\"13800010002\""},{"name":"creditScore","was":null,"value":"594"},{"name":"watched","was":null,"value":"false"},{"name":"frozen","was":null,"value":"false"},{"name":"loanHistory","was":null,"value":"[]"},{"name":"riskLog","was":null,"value":"[]"}],"request":[],"notes":["此操作可用相反的操作抵消，但会留下记录。"],"offers_reads_only":false,"footer":"submit_risk_action · http://127.0.0.1:18471/api/v1 · local:user · toolspec-server call"}', 'waiting', '', '', '', 0, 600000, 1798899357456, 1798899957456);
SELECT pg_catalog.setval('audit_id_seq', 13, true);
ALTER TABLE ONLY audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (holder, toolset);
ALTER TABLE ONLY leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (target);
ALTER TABLE ONLY migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
CREATE INDEX audit_caller ON audit USING btree (caller, id);
CREATE INDEX audit_event ON audit USING btree (event, id);
CREATE INDEX audit_status ON audit USING btree (status, id);
CREATE INDEX audit_targets ON audit USING btree (target, id) WHERE (event = 'write'::text);
CREATE INDEX audit_tool ON audit USING btree (tool, id);
CREATE INDEX audit_writes ON audit USING btree (digest, id) WHERE (event = 'write'::text);
CREATE INDEX requests_digest ON requests USING btree (digest, expires);
CREATE INDEX requests_secret ON requests USING btree (expires) WHERE (secret_hash <> ''::text);
CREATE INDEX requests_status ON requests USING btree (status, expires);
