import type { Given, Source } from '../../../shared/events/run.ts';
import type { Parameter } from '../../../shared/events/skill.ts';

/** The daemon's own words in a flow's questions. */
export type Wording = {
  source: Record<Source, string>;
  known(skill: string): string;
  missing(skill: string): string;
  fault(fault: NonNullable<Given['fault']>, value: string, parameter: Parameter): string;
  howToGive(example: string): string;
  whatToChange: string;
  howToConfirm: string;
  changed(files: string): string;
  redacted: string;
  displaced(upload: string, earlier: string): string;
  inherited(name: string): string;
  readByModel(name: string): string;
  undeclared(name: string, nearest: string | undefined): string;
  trailing(name: string, value: string, rest: string): string;
  repeated(name: string, values: readonly string[]): string;
  outputs: string;
  stepsToCome: string;
  fingerprint(sha256: string): string;
  howToApprove: string;
  howToSign(count: number, file: string): string;
  expires(time: string): string;
  cutShort(step: string): string;
};

function expected(
  { type, choices }: Parameter,
  [number, integer, boolean, oneOf, date]: [string, string, string, string, string],
): string {
  if (type === 'enum') return `${oneOf}${choices.join(', ')}`;
  if (type === 'date') return date;
  if (type === 'boolean') return boolean;
  return type === 'integer' ? integer : number;
}

const rangeOf = ({ min, max }: Parameter): string =>
  [min !== undefined && `≥ ${min}`, max !== undefined && `≤ ${max}`].filter(Boolean).join(', ');

export const ENGLISH: Wording = {
  source: { message: 'from your message', upload: 'from your upload', history: 'from history', default: 'default' },
  known: (skill) => `/${skill} has:`,
  missing: (skill) => `/${skill} still needs:`,
  fault: (fault, value, parameter) =>
    ({
      empty: 'no value was given.',
      type: `"${value}" is not ${expected(parameter, ['a number', 'a whole number', 'yes or no', 'one of ', 'a date, written as YYYY-MM-DD'])}.`,
      ambiguous: `"${value}" is ambiguous. Write decimals with a point, and thousands with no separator.`,
      no_file: `there is no readable file "${value}".`,
      many_uploads: `several files were uploaded (${value}). Say which one.`,
      no_directory: `there is no directory "${value}".`,
      pattern: `"${value}" does not match ${parameter.pattern}`,
      range: `${value} is out of range: it must be ${rangeOf(parameter)}.`,
    })[fault],
  howToGive: (example) => `Answer with ${example} or in your own words.`,
  whatToChange: 'What would you like to change? Answer with name=value or in your own words, or say cancel.',
  howToConfirm: 'Answer yes to go ahead, or no, or give other values.',
  changed: (files) => `Changed since you were asked: ${files}.`,
  redacted: 'The session has been redacted since you were asked, which may have changed what follows.',
  displaced: (upload, earlier) =>
    `I will use ${upload} (which you just uploaded) instead of the earlier ${earlier}. Is that right?`,
  inherited: (name) => `The value of ${name} comes from earlier in this session.`,
  readByModel: (name) => `The model read the value of ${name} from your words.`,
  undeclared: (name, nearest) =>
    `There is no parameter "${name}", so it was not used.${nearest ? ` Did you mean "${nearest}"?` : ''}`,
  trailing: (name, value, rest) =>
    `${name} is just "${value}". If "${rest}" belongs to it, write ${name}="${value} ${rest}".`,
  repeated: (name, values) => `${name} was given more than once ("${values.join('", "')}"). The last is used.`,
  outputs: 'Outputs so far, with their SHA-256:',
  stepsToCome: 'What comes next:',
  fingerprint: (sha256) => `SHA-256 of the skill's folder, the files given and the outputs: ${sha256}`,
  howToApprove: 'Answer yes to approve, or no to reject.',
  howToSign: (count, file) => `${count} of those listed in "${file}" must sign.`,
  expires: (time) => `The run fails unless this is approved by ${time}.`,
  cutShort: (step) =>
    `Annal stopped during the step "${step}", which may have done none, some or all of its work. Check that first.\n\nAnswer yes to run it again, skip to go on without it, or no to leave the run failed.`,
};

const CHINESE: Wording = {
  source: { message: '来自你的消息', upload: '来自上传的文件', history: '来自之前的对话', default: '默认值' },
  known: (skill) => `/${skill} 已有参数：`,
  missing: (skill) => `/${skill} 还需要：`,
  fault: (fault, value, parameter) =>
    ({
      empty: '没有给出值。',
      type: `“${value}”无效，应为${expected(parameter, ['数字', '整数', '“是”或“否”', '以下之一：', 'YYYY-MM-DD 格式的日期'])}。`,
      ambiguous: `“${value}”有歧义。小数请用小数点，整数不要加千位分隔符。`,
      no_file: `找不到可读取的文件“${value}”。`,
      many_uploads: `上传了多个文件（${value}），请指明用哪一个。`,
      no_directory: `找不到目录“${value}”。`,
      pattern: `“${value}”不符合格式 ${parameter.pattern}`,
      range: `${value} 超出范围，应 ${rangeOf(parameter)}。`,
    })[fault],
  howToGive: (example) => `请用 ${example} 的形式回答，或直接说明。`,
  whatToChange: '要修改什么？请用 名称=值 的形式回答或直接说明，也可以回复“取消”。',
  howToConfirm: '回复“确认”继续，回复“否”返回，或给出新的值。',
  changed: (files) => `提问之后以下文件已改变：${files}。`,
  redacted: '提问之后，会话中有内容被涂除，以下内容可能因此改变。',
  displaced: (upload, earlier) => `我将使用 ${upload}（你刚上传的文件），而不是之前的 ${earlier}。对吗？`,
  inherited: (name) => `${name} 的值沿用自本会话之前的内容。`,
  readByModel: (name) => `${name} 的值是模型从你的话里读出的。`,
  undeclared: (name, nearest) => `没有名为“${name}”的参数，因此未使用。${nearest ? `你是指“${nearest}”吗？` : ''}`,
  trailing: (name, value, rest) =>
    `${name} 目前只是“${value}”。如果“${rest}”也属于它，请写成 ${name}="${value} ${rest}"。`,
  repeated: (name, values) => `${name} 给出了不止一次（“${values.join('”、“')}”），目前采用最后一个。`,
  outputs: '目前的输出文件及其 SHA-256：',
  stepsToCome: '接下来将执行：',
  fingerprint: (sha256) => `技能目录、所给文件和输出文件的 SHA-256：${sha256}`,
  howToApprove: '回复“批准”表示同意，回复“拒绝”表示不同意。',
  howToSign: (count, file) => `需要“${file}”中的 ${count} 人签名。`,
  expires: (time) => `若到 ${time} 仍未批准，本次运行即告失败。`,
  cutShort: (step) =>
    `Annal 在步骤“${step}”执行期间停止，该步骤可能未执行、部分完成或已完成。请先检查。\n\n回复“确认”重新执行，回复“跳过”略过此步骤，回复“否”保持失败状态。`,
};

const RUSSIAN: Wording = {
  source: {
    message: 'из вашего сообщения',
    upload: 'из загруженного файла',
    history: 'из истории',
    default: 'по умолчанию',
  },
  known: (skill) => `Для /${skill} задано:`,
  missing: (skill) => `Для /${skill} ещё нужно:`,
  fault: (fault, value, parameter) =>
    ({
      empty: 'значение не указано.',
      type: `«${value}» не подходит: нужно ${expected(parameter, ['число', 'целое число', '«да» или «нет»', 'одно из: ', 'указать дату в виде ГГГГ-ММ-ДД'])}.`,
      ambiguous: `«${value}» можно понять двояко. Дробную часть отделяйте точкой, а тысячи не разделяйте.`,
      no_file: `файл «${value}» не найден или недоступен.`,
      many_uploads: `загружено несколько файлов (${value}). Укажите нужный.`,
      no_directory: `каталог «${value}» не найден.`,
      pattern: `«${value}» не соответствует шаблону ${parameter.pattern}`,
      range: `${value} вне допустимых границ: нужно ${rangeOf(parameter)}.`,
    })[fault],
  howToGive: (example) => `Ответьте в виде ${example} или своими словами.`,
  whatToChange: 'Что изменить? Ответьте в виде имя=значение или своими словами, либо напишите «отмена».',
  howToConfirm: 'Ответьте «да», чтобы продолжить, «нет», чтобы вернуться, или укажите другие значения.',
  changed: (files) => `После вопроса изменилось: ${files}.`,
  redacted: 'После вопроса часть сеанса была вымарана, и это могло изменить то, что ниже.',
  displaced: (upload, earlier) => `Я возьму ${upload} (вы только что его загрузили) вместо прежнего ${earlier}. Верно?`,
  inherited: (name) => `Значение ${name} взято из прежних сообщений этого сеанса.`,
  readByModel: (name) => `Значение ${name} модель извлекла из ваших слов.`,
  undeclared: (name, nearest) =>
    `Параметра «${name}» нет, поэтому он не учтён.${nearest ? ` Вы имели в виду «${nearest}»?` : ''}`,
  trailing: (name, value, rest) =>
    `Сейчас ${name} — это только «${value}». Если «${rest}» тоже его часть, напишите ${name}="${value} ${rest}".`,
  repeated: (name, values) => `${name} указан не один раз («${values.join('», «')}»). Взято последнее значение.`,
  outputs: 'Созданные файлы и их SHA-256:',
  stepsToCome: 'Дальше будет выполнено:',
  fingerprint: (sha256) => `SHA-256 папки навыка, переданных и созданных файлов: ${sha256}`,
  howToApprove: 'Ответьте «да», чтобы одобрить, или «нет», чтобы отклонить.',
  howToSign: (count, file) => `Нужно подписей из списка «${file}»: ${count}.`,
  expires: (time) => `Без одобрения до ${time} запуск завершится ошибкой.`,
  cutShort: (step) =>
    `Annal остановился во время шага «${step}»: шаг мог не выполниться, выполниться частично или полностью. Сначала проверьте это.\n\nОтветьте «да», чтобы повторить шаг, «пропустить», чтобы продолжить без него, или «нет», чтобы не продолжать.`,
};

/** The language of a skill's description. A few foreign words in an English one do not change it. */
export function wordingFor(description: string): Wording {
  const count = (pattern: RegExp): number => description.match(pattern)?.length ?? 0;
  const latinWords = count(/\p{sc=Latin}+/gu);
  const isJapanese = count(/[\p{sc=Hiragana}\p{sc=Katakana}]/gu) > 0;
  if (!isJapanese && count(/\p{sc=Han}/gu) > latinWords) return CHINESE;
  return count(/\p{sc=Cyrillic}+/gu) >= Math.max(latinWords, 1) ? RUSSIAN : ENGLISH;
}
