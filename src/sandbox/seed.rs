//! Invented data, the same on every start.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use serde_json::{Number, json};

use super::records::ApplicationStatus::{self, Disbursed, InReview, Incomplete, New, Rejected};
use super::records::{Admin, Application, Product, ProductStatus, ProductTerms, Records, Settings, User};
use super::{ADMIN_PASSWORD, ADMIN_PHONE, ADMIN_USER};

const UPDATED_AT: &str = "2023-10-01 09:00:00";
const LAST_DAY: Date = date(2023, 10, 26);
const FIRST_USER: u64 = 10001;
const FROZEN_USER: u64 = 10004;
const NAMED_USERS: [&str; 6] = ["张三", "李四", "王五", "赵六", "孙七", "周八"];

/// One application from each named user, on the last day: product, amount, term and status.
const NAMED_APPLICATIONS: [(usize, u64, u64, ApplicationStatus); 6] = [
    (1, 50_000, 12, New),
    (2, 300_000, 24, InReview),
    (1, 80_000, 12, Disbursed),
    (1, 120_000, 24, InReview),
    (2, 800_000, 36, Incomplete),
    (5, 30_000, 6, Rejected),
];

pub fn records(applications: usize) -> Records {
    let admin = Admin { password: ADMIN_PASSWORD.into(), phone: ADMIN_PHONE.into(), generation: 0 };
    let (products, mut users) = (products(), users());
    let applications = self::applications(applications, &users, &products);
    for application in applications.iter().filter(|application| application.status == Disbursed) {
        let history = &mut users[(application.user_id - FIRST_USER) as usize].loan_history;
        if history.len() < 3 {
            history.push(json!({ "applicationId": application.id, "amount": application.approved_amount }));
        }
    }
    Records {
        products,
        users,
        applications,
        settings: Settings { auto_approval: false, risk_threshold: decimal(0.6), default_page_size: 20 },
        admins: [(ADMIN_USER.into(), admin)].into(),
    }
}

fn products() -> Vec<Product> {
    use ProductStatus::{Offline, Online};
    let rows = [
        ("个人消费贷", 4.35, (5_000, 200_000), (3, 36), "等额本息", Online, Some("用于装修、教育、旅游等个人消费")),
        ("小微经营贷", 3.85, (50_000, 1_000_000), (6, 60), "先息后本", Online, Some("面向小微企业主的周转资金")),
        ("设备采购贷", 4.75, (100_000, 2_000_000), (12, 60), "等额本金", Offline, Some("用于购置生产设备")),
        ("房屋抵押贷", 3.45, (200_000, 5_000_000), (12, 240), "等额本息", Online, Some("以自有住房作抵押")),
        ("工薪信用贷", 5.6, (3_000, 100_000), (3, 24), "等额本息", Online, None),
    ];
    let product = |(id, (name, rate, (min_amount, max_amount), (min_term, max_term), method, status, description))| {
        let terms = ProductTerms {
            name: String::from(name),
            annual_rate: decimal(rate),
            min_amount: Number::from(min_amount),
            max_amount: Number::from(max_amount),
            min_term,
            max_term,
            repayment_method: String::from(method),
            description: Option::map(description, String::from),
        };
        Product { id, terms, status, updated_at: UPDATED_AT.into() }
    };
    (1..).zip(rows).map(product).collect()
}

fn users() -> Vec<User> {
    let others =
        "陈刘杨黄吴徐".chars().flat_map(|family| ["明", "芳", "建国", "丽华"].map(|given| format!("{family}{given}")));
    let user = |(id, name): (u64, String)| User {
        id,
        name,
        phone: format!("138000{id}"),
        credit_score: 560 + id * 37 % 220,
        watched: false,
        frozen: id == FROZEN_USER,
        monthly_income: (id % 3 != 0).then(|| (8_000 + id % 20 * 1_500).into()),
        monthly_debt: (id % 3 == 1).then(|| (id % 7 * 800).into()),
        loan_history: Vec::new(),
        risk_log: Vec::from_iter(
            (id == FROZEN_USER).then(|| json!({ "action": "冻结账户", "reason": "疑似盗用身份", "time": UPDATED_AT })),
        ),
        updated_at: UPDATED_AT.into(),
    };
    (FIRST_USER..).zip(NAMED_USERS.map(String::from).into_iter().chain(others)).map(user).collect()
}

fn applications(count: usize, users: &[User], products: &[Product]) -> Vec<Application> {
    const PER_DAY: usize = 20;
    let (named, others) = users.split_at(NAMED_USERS.len());
    let earlier = (0..count.saturating_sub(named.len())).rev().map(|age| {
        // The product moves on once the statuses have gone round, so that each product appears in each status.
        let product = &products[age / 5 % products.len()];
        let status = [New, InReview, Incomplete, Disbursed, Rejected][age % 5];
        let amount = product.terms.max_amount.as_u64().unwrap_or_default() / 20 * (1 + age as u64 * 7 % 19);
        let day = LAST_DAY - (1 + (age / PER_DAY) as i64).days();
        let applicant = &others[age * 7 % others.len()];
        application((day, PER_DAY - age % PER_DAY), applicant, product, amount, product.terms.max_term, status)
    });
    let latest =
        named.iter().zip(NAMED_APPLICATIONS).zip(1..).map(|((user, (product, amount, term, status)), serial)| {
            application((LAST_DAY, serial), user, &products[product - 1], amount, term, status)
        });
    earlier.chain(latest).collect()
}

fn application(
    (day, serial): (Date, usize),
    user: &User,
    product: &Product,
    amount: u64,
    term: u64,
    status: ApplicationStatus,
) -> Application {
    let id = format!("APL-{}{serial:03}", day.strftime("%Y%m%d"));
    Application {
        status,
        approved_amount: (status == Disbursed).then(|| amount.into()),
        reject_reason: (status == Rejected).then(|| "负债率过高".into()),
        supplement_text: (status == Incomplete).then(|| "请补充近六个月的银行流水".into()),
        submitted_at: format!("{day} 09:{serial:02}:00"),
        handled_at: (!matches!(status, New | InReview)).then(|| format!("{day} 15:{serial:02}:00")),
        ..Application::new(id, user, product, amount.into(), term)
    }
}

fn decimal(value: f64) -> Number {
    Number::from_f64(value).expect("the seed's numbers are finite")
}
