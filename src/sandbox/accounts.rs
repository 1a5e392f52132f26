//! Login, administrators and settings.

use std::collections::hash_map::Entry;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Number, json};

use super::Backend;
use super::envelope::{Body, Failure, Reply, success};
use super::records::Admin;
use super::token::{self, Invalid};

#[derive(Deserialize)]
pub struct Login {
    username: String,
    password: String,
}

pub async fn login(State(backend): State<Backend>, Body(login): Body<Login>) -> Reply {
    match backend.records().admins.get(&login.username) {
        Some(admin) if admin.password == login.password => {
            success(json!({ "token": token::issue(&login.username, admin.generation, Timestamp::now().as_second()) }))
        }
        _ => Err(Failure::refused("用户名或密码错误")),
    }
}

#[derive(Clone)]
pub struct LoggedIn(String);

pub async fn authenticate(
    State(backend): State<Backend>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = header.and_then(|value| value.strip_prefix("Bearer ")).ok_or_else(Failure::not_logged_in)?;
    let claims = token::verify(bearer, Timestamp::now().as_second()).map_err(|invalid| match invalid {
        Invalid::Forged => Failure::not_logged_in(),
        Invalid::Expired => Failure::expired(),
    })?;
    if backend.records().admins.get(&claims.sub).is_none_or(|admin| admin.generation != claims.generation) {
        return Err(Failure::expired());
    }
    request.extensions_mut().insert(LoggedIn(claims.sub));
    Ok(next.run(request).await)
}

#[derive(Deserialize)]
pub struct Registration {
    username: String,
    password: String,
    phone: String,
}

pub async fn register(State(backend): State<Backend>, Body(new): Body<Registration>) -> Reply {
    let mut records = backend.records();
    let Entry::Vacant(entry) = records.admins.entry(new.username) else {
        return Err(Failure::refused("用户名已存在"));
    };
    entry.insert(Admin { password: new.password, phone: new.phone, generation: 0 });
    success(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reset {
    username: String,
    phone: String,
    new_password: String,
}

pub async fn reset_password(State(backend): State<Backend>, Body(reset): Body<Reset>) -> Reply {
    match backend.records().admins.get_mut(&reset.username) {
        Some(admin) if admin.phone == reset.phone => set_password(admin, reset.new_password),
        _ => Err(Failure::refused("用户名与手机号不匹配")),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    old_password: String,
    new_password: String,
}

pub async fn change_password(
    State(backend): State<Backend>,
    Extension(LoggedIn(username)): Extension<LoggedIn>,
    Body(change): Body<Change>,
) -> Reply {
    match backend.records().admins.get_mut(&username) {
        Some(admin) if admin.password == change.old_password => set_password(admin, change.new_password),
        _ => Err(Failure::refused("原密码错误")),
    }
}

fn set_password(admin: &mut Admin, password: String) -> Reply {
    admin.password = password;
    admin.generation += 1;
    success(())
}

pub async fn get_settings(State(backend): State<Backend>) -> Reply {
    success(&backend.records().settings)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettingsUpdate {
    auto_approval: Option<bool>,
    risk_threshold: Option<Number>,
    default_page_size: Option<usize>,
}

pub async fn update_settings(State(backend): State<Backend>, Body(update): Body<SettingsUpdate>) -> Reply {
    let settings = &mut backend.records().settings;
    settings.auto_approval = update.auto_approval.unwrap_or(settings.auto_approval);
    settings.risk_threshold = update.risk_threshold.unwrap_or_else(|| settings.risk_threshold.clone());
    settings.default_page_size = update.default_page_size.unwrap_or(settings.default_page_size);
    success(())
}
