//! The backend's conventions: `{code, data, message}` around every reply, and pages.

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const MAX_PAGE_SIZE: usize = 100;

pub type Reply = Result<Json<Value>, Failure>;

pub fn success(data: impl Serialize) -> Reply {
    Ok(Json(json!({ "code": 200, "data": data, "message": "成功" })))
}

pub fn page<T: Serialize>(rows: impl Iterator<Item = T>, number: Option<usize>, size: usize) -> Reply {
    let (number, size) = (number.unwrap_or(1).max(1), size.clamp(1, MAX_PAGE_SIZE));
    let rows: Vec<T> = rows.collect();
    let list = rows.chunks(size).nth(number - 1).unwrap_or_default();
    success(json!({ "list": list, "total": rows.len(), "page": number, "pageSize": size }))
}

pub struct Failure {
    status: StatusCode,
    code: u16,
    message: String,
}

impl Failure {
    pub fn refused(message: impl Into<String>) -> Self {
        Self { status: StatusCode::OK, code: 400, message: message.into() }
    }

    pub fn not_found(what: &str) -> Self {
        Self { status: StatusCode::NOT_FOUND, code: 404, message: format!("{what}不存在") }
    }

    pub fn not_logged_in() -> Self {
        Self { status: StatusCode::UNAUTHORIZED, code: 401, message: "未登录".into() }
    }

    pub fn expired() -> Self {
        Self { status: StatusCode::OK, code: 4001, message: "登录已过期".into() }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "code": self.code, "data": null, "message": self.message }))).into_response()
    }
}

/// A JSON body whose faults are reported in the envelope.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        match Json::from_request(request, state).await {
            Ok(Json(body)) => Ok(Self(body)),
            Err(rejection) => Err(Failure::refused(format!("参数错误：{}", rejection.body_text()))),
        }
    }
}
