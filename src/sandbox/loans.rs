//! Products and applications.

use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Number, json};

use super::Backend;
use super::envelope::{Body, Failure, Reply, page, success};
use super::records::{Application, ApplicationStatus, Product, ProductStatus, ProductTerms, now};

pub async fn list_products(State(backend): State<Backend>) -> Reply {
    success(&backend.records().products)
}

pub async fn get_product(State(backend): State<Backend>, Path(id): Path<u64>) -> Reply {
    success(backend.records().product(id)?)
}

pub async fn create_product(State(backend): State<Backend>, Body(terms): Body<ProductTerms>) -> Reply {
    let products = &mut backend.records().products;
    let id = products.len() as u64 + 1;
    products.push(Product { id, terms, status: ProductStatus::Offline, updated_at: now() });
    success(json!({ "id": id }))
}

pub async fn replace_product(
    State(backend): State<Backend>,
    Path(id): Path<u64>,
    Body(terms): Body<ProductTerms>,
) -> Reply {
    let mut records = backend.records();
    let product = records.product(id)?;
    product.terms = terms;
    product.updated_at = now();
    success(())
}

#[derive(Deserialize)]
pub struct StatusChange {
    status: ProductStatus,
}

pub async fn set_product_status(
    State(backend): State<Backend>,
    Path(id): Path<u64>,
    Body(change): Body<StatusChange>,
) -> Reply {
    let mut records = backend.records();
    let product = records.product(id)?;
    product.status = change.status;
    product.updated_at = now();
    success(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    #[serde(default)]
    keyword: String,
    status: Option<ApplicationStatus>,
    product_id: Option<u64>,
    page: Option<usize>,
    page_size: Option<usize>,
}

pub async fn list_applications(State(backend): State<Backend>, Query(search): Query<Search>) -> Reply {
    let records = backend.records();
    let newest_first = records.applications.iter().rev().filter(|application| {
        (application.id.contains(&search.keyword) || application.applicant_name.contains(&search.keyword))
            && search.status.is_none_or(|status| status == application.status)
            && search.product_id.is_none_or(|id| id == application.product_id)
    });
    page(newest_first, search.page, search.page_size.unwrap_or(records.settings.default_page_size))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    action: ApplicationStatus,
    approved_amount: Option<Number>,
    loan_term: Option<u64>,
    reject_reason: Option<String>,
    supplement_text: Option<String>,
}

pub async fn decide(State(backend): State<Backend>, Path(id): Path<String>, Body(decision): Body<Decision>) -> Reply {
    if matches!(decision.action, ApplicationStatus::New | ApplicationStatus::InReview) {
        return Err(Failure::refused("不支持的审批动作"));
    }
    let mut records = backend.records();
    let found = records.applications.iter_mut().find(|application| application.id == id);
    let application = found.ok_or_else(|| Failure::not_found("申请"))?;
    application.status = decision.action;
    application.approved_amount = decision.approved_amount.or(application.approved_amount.take());
    application.loan_term = decision.loan_term.unwrap_or(application.loan_term);
    application.reject_reason = decision.reject_reason.or(application.reject_reason.take());
    application.supplement_text = decision.supplement_text.or(application.supplement_text.take());
    application.handled_at = Some(now());
    success(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewApplication {
    user_id: u64,
    product_id: u64,
    amount: Number,
    loan_term: u64,
    purpose: Option<String>,
}

pub async fn apply(State(backend): State<Backend>, Body(new): Body<NewApplication>) -> Reply {
    let mut records = backend.records();
    let user = records.users.iter().find(|user| user.id == new.user_id);
    let product = records.products.iter().find(|product| product.id == new.product_id);
    let (user, product) = user.zip(product).ok_or_else(|| Failure::refused("用户或产品不存在"))?;

    let today = format!("APL-{}", now()[..10].replace('-', ""));
    let serial = records.applications.iter().filter(|application| application.id.starts_with(&today)).count() + 1;
    let id = format!("{today}{serial:03}");
    let application = Application::new(id.clone(), user, product, new.amount, new.loan_term);
    records.applications.push(Application { purpose: new.purpose, ..application });
    success(json!({ "id": id }))
}
