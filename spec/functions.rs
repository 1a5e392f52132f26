/// Whether `number` is 17 digits followed by their GB 11643 check character.
pub fn valid_id_card(number: &str) -> bool {
    const WEIGHTS: [usize; 17] = [7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2];
    const CHECK_CHARACTERS: &[u8; 11] = b"10X98765432";

    let Some((check, digits)) = number.as_bytes().split_last() else { return false };
    if digits.len() != WEIGHTS.len() || !digits.iter().all(u8::is_ascii_digit) {
        return false;
    }
    let sum: usize = digits.iter().zip(WEIGHTS).map(|(digit, weight)| usize::from(digit - b'0') * weight).sum();
    check.eq_ignore_ascii_case(&CHECK_CHARACTERS[sum % 11])
}
