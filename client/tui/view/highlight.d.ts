// What we use of highlight.js. tsconfig.json points here, since its own types bring the DOM's into every file.
declare const highlighter: {
  getLanguage(name: string): object | undefined;
  highlight(code: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
};
export default highlighter;
