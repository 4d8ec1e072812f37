// The labels of secrets in languages other than English, as patterns in lower case. Pure.

export const FOREIGN_PASSWORD_WORDS = [
  "kennwort|wachtwoord|lösenord|adgangskode|passord|salasana",
  "mot de passe|contraseña|senha|palavra[- ]passe",
  "hasło|heslo|jelszó|şifre(?!le)|пароль|κωδικός πρόσβασης",
  "كلمة (?:ال)?(?:مرور|سر)|رمز عبور|گذرواژه|סיסמ[הא]",
  "पासवर्ड|পাসওয়ার্ড|รหัสผ่าน|mật khẩu|kata sandi",
  "密[码碼]|口令|パスワード|비밀 ?번호|패스워드",
].join("|");

/** The words that may not follow mean "name" and "count". */
export const FOREIGN_KEY_WORDS = [
  "api[- ]?(?:schlüssel|ключ|キー|키)",
  "clé (?:d['’])?api|(?:clave|chave|chiave) (?:d[ae] )?api",
  "ключ api|секретный ключ|токен(?![а-я])|مفتاح api|رمز الوصول",
  "(?:[密秘][钥鑰]|金鑰|令牌|トークン|シークレット)(?![名数數])|토큰(?! ?(?:수|이름))",
].join("|");

export const FOREIGN_CODE_WORDS = [
  "(?:bestätigungs|verifizierungs|verificatie)code",
  "code de vérification|código de verifica(?:ción|ção)|codice di verifica",
  "kod weryfikacyjny|doğrulama kodu|код подтверждения|проверочный код",
  "رمز (?:التحقق|التأكيد)|کد تأیید|קוד אימות",
  "सत्यापन कोड|รหัสยืนยัน|mã xác (?:minh|thực|nhận)|kode verifikasi",
  "(?:验证|驗證|校验|动态|安全)[码碼]|(?:認証|確認)コード|(?:認証|暗証)番号|인증 ?(?:번호|코드)",
].join("|");

/** Between a label and its secret in a sentence. Arabic has its "your" there. */
export const IS = "(?: (?:is|ist|lautet|est|es|é|è|adalah|là)|(?: الخاصة? بك)? ه[وي]| الخاصة? بك| ?[是为為は은는])";

/** It ends a word with no space behind it. */
export const WIDE_PUNCTUATION = "，。；！？、（）،";

const UNTYPED_SCRIPT =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Devanagari}\p{sc=Bengali}]/u;

/** Passwords are hardly ever in these scripts, in some of which a whole sentence has no space. */
export const isForeignWording = (value: string): boolean => UNTYPED_SCRIPT.test(value) && !/[!-~]{6}|\d{4}/.test(value);
