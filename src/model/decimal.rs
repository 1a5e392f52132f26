//! JSON numbers compared by value, with every digit: `50000` equals `5e4`, and no two big integers are confused.

use std::cmp::Ordering;
use std::fmt;

use serde_json::Number;

/// A JSON number that keeps its spelling, and compares by its value.
#[derive(Clone)]
pub struct Decimal {
    number: Number,
    /// The value is `0.digits × 10^exponent`, with no zero at either end of `digits`.
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Panics unless `text` is a JSON number. It is for literals.
    pub fn parse(text: &str) -> Self {
        Self::of(&text.parse().expect("a literal is a JSON number"))
    }

    pub fn of(number: &Number) -> Self {
        let text = number.as_str();
        let (mantissa, power) = match text.bytes().position(|byte| byte.eq_ignore_ascii_case(&b'e')) {
            Some(place) => (&text[..place], &text[place + 1..]),
            None => (text, "0"),
        };
        let power = power.parse().unwrap_or(if power.starts_with('-') { i32::MIN } else { i32::MAX });
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Self { number: number.clone(), negative: false, digits: String::new(), exponent: 0 };
        }
        Self {
            number: number.clone(),
            negative: text.starts_with('-'),
            digits: significant.trim_end_matches('0').into(),
            exponent: i64::from(power) + significant.len() as i64 - fraction.len() as i64,
        }
    }

    /// `None` for an infinity. A whole number has no fraction: `50000`, never `50000.0`.
    pub fn from_f64(number: f64) -> Option<Self> {
        // The shortest spelling of a large float ends in zeros that its value does not have. Adding zero turns -0 into 0.
        let is_integer = number.fract() == 0.0 && number.abs() <= u64::MAX as f64;
        let text = if is_integer { format!("{:.0}", number + 0.0) } else { number.to_string() };
        text.parse().ok().as_ref().map(Self::of)
    }

    /// How many digits it has when it is written without an exponent.
    pub fn width(&self) -> u64 {
        (self.exponent.max(0) - self.scale().min(0)).unsigned_abs()
    }

    /// The number with its original spelling.
    pub fn as_number(&self) -> &Number {
        &self.number
    }

    /// The nearest float. It is infinite if the number is too large.
    pub fn to_f64(&self) -> f64 {
        self.number.as_str().parse().expect("a JSON number is a float's literal too")
    }

    /// `None` unless the number is whole and fits in an `i128`.
    pub fn to_integer(&self) -> Option<i128> {
        if self.digits.is_empty() {
            return Some(0);
        }
        let zeros = 10_i128.checked_pow(u32::try_from(self.scale()).ok()?)?;
        let magnitude = self.digits.parse::<i128>().ok()?.checked_mul(zeros)?;
        Some(if self.negative { -magnitude } else { magnitude })
    }

    pub fn is_multiple_of(&self, step: &Self) -> bool {
        let Ok(divisor) = step.digits.parse::<u64>().map(u128::from) else { return false };
        let Ok(zeros) = usize::try_from(self.scale() - step.scale()) else { return self.digits.is_empty() };
        // A u64 has fewer than 64 factors of 2 or 5, so further zeros change nothing.
        let digits = self.digits.bytes().map(|digit| digit - b'0').chain(std::iter::repeat_n(0, zeros.min(64)));
        digits.fold(0, |rest, digit| (rest * 10 + u128::from(digit)) % divisor) == 0
    }

    /// The same text for equal numbers. Stored digests are made from it, so it must never change.
    pub fn canonical(&self) -> String {
        format!("{}.{}e{}", if self.negative { "-" } else { "" }, self.digits, self.exponent)
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i64 {
        self.exponent - self.digits.len() as i64
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let sign = |number: &Self| if number.negative { -1 } else { i8::from(!number.digits.is_empty()) };
        let magnitude = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        sign(self).cmp(&sign(other)).then(if self.negative { magnitude.reverse() } else { magnitude })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl From<i128> for Decimal {
    fn from(integer: i128) -> Self {
        Self::parse(&integer.to_string())
    }
}

impl PartialEq<i128> for Decimal {
    fn eq(&self, other: &i128) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd<i128> for Decimal {
    fn partial_cmp(&self, other: &i128) -> Option<Ordering> {
        Some(self.cmp(&Self::from(*other)))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.number.fmt(out)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{self}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_ordered_by_value() {
        let rising = ["-1e30", "-10", "-9.5", "-0.01", "0", "1e-9", "0.1", "9", "9007199254740992", "9007199254740993"];
        for (i, left) in rising.iter().enumerate() {
            for (j, right) in rising.iter().enumerate() {
                assert_eq!(Decimal::parse(left).cmp(&Decimal::parse(right)), i.cmp(&j), "{left} and {right}");
            }
        }
        assert_eq!(Decimal::parse("5e4"), Decimal::parse("50000.00"));
        assert_eq!(Decimal::parse("-0.0"), Decimal::parse("0"));
    }

    #[test]
    fn only_whole_numbers_are_integers() {
        for (text, whole) in [("7.0", Some(7)), ("-1.5e1", Some(-15)), ("0.0", Some(0)), ("7.5", None), ("1e99", None)]
        {
            assert_eq!(Decimal::parse(text).to_integer(), whole, "{text}");
        }
    }

    #[test]
    fn multiples_are_exact() {
        for (number, step, is) in
            [("19.99", "0.01", true), ("0.015", "0.01", false), ("0", "0.03", true), ("1e3", "8", true)]
        {
            assert_eq!(Decimal::parse(number).is_multiple_of(&Decimal::parse(step)), is, "{number} of {step}");
        }
    }
}
